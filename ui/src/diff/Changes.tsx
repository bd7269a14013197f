import type { Change, Diff, DiffLine } from "../api/schema";
import { Section } from "../call/Section";
import { runLink } from "../lib/address";
import { percent } from "../lib/format";

const TAGS = { same: "span", removed: "del", added: "ins" } as const;

/** How one call differs between the runs. */
export function Changes(props: { diff: Diff; pair: DiffLine; titles: [string, string] }) {
  const { diff, pair, titles } = props;
  const bar = (probability: number | null, kind: string) => (
    <>
      <span class={`meter ${kind}`}>
        <span style={{ width: `${(probability ?? 0) * 100}%` }} />
      </span>
      <span class="number">{probability === null ? "–" : percent(probability)}</span>
    </>
  );
  return (
    <aside id="call" class="call" aria-label="Selected call" tabIndex={-1} data-own-arrows>
      <header>
        <h2>
          <span class="name">{pair.name}</span>
          {pair.first && <span class="tag fork">where the runs part</span>}
        </h2>
        <div class="facts">
          <a href={runLink(diff.left.id, pair.left)}>
            {titles[0]} #{pair.left}
          </a>
          <a href={runLink(diff.right.id, pair.right)}>
            {titles[1]} #{pair.right}
          </a>
        </div>
      </header>
      {pair.shifts.length > 0 && (
        <Section title="Probabilities">
          <div class="choices shifts">
            <div class="choice">
              <span />
              <small>{titles[0]}</small>
              <small>{titles[1]}</small>
            </div>
            {pair.shifts.map(({ choice, left, right }) => (
              <div class="choice" key={choice}>
                <span class="label">{choice.trim()}</span>
                {bar(left, "")}
                {bar(right, "solid")}
              </div>
            ))}
          </div>
        </Section>
      )}
      {pair.changes.map((change) => (
        <Section key={change.name} title={change.name ?? "Result"}>
          <Words words={change.words} />
        </Section>
      ))}
    </aside>
  );
}

function Words({ words }: Pick<Change, "words">) {
  return (
    <div class="box text">
      {words.map(([state, text], index) => {
        const Tag = TAGS[state];
        return <Tag key={index}>{text}</Tag>;
      })}
    </div>
  );
}
