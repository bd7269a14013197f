import { useState } from "preact/hooks";
import type { CallPair, Change, Edit, RunDetail } from "../api/schema";
import { CallPane } from "../call/CallPane";
import { Section } from "../call/Section";
import { runLink } from "../lib/address";
import { percent } from "../lib/format";
import { Icon } from "../parts/Icon";

const TAGS = { same: "span", removed: "del", added: "ins" } as const;

const likeliestFirst = (shifts: CallPair["shifts"]) =>
  shifts.toSorted((a, b) => (b.left ?? 0) + (b.right ?? 0) - (a.left ?? 0) - (a.right ?? 0));

/** How one call differs between the runs. */
export function Changes(props: {
  runs: [RunDetail, RunDetail];
  pair: CallPair;
  first: boolean;
  titles: [string, string];
}) {
  const {
    runs: [left, right],
    pair,
    titles,
  } = props;
  const [forking, setForking] = useState<0 | 1>();
  const bar = (probability: number | null, kind: string) => (
    <>
      <span class={`meter ${kind}`}>
        <span style={{ width: `${(probability ?? 0) * 100}%` }} />
      </span>
      <span class="number">{probability === null ? "–" : percent(probability)}</span>
    </>
  );
  if (forking !== undefined) {
    return <CallPane run={forking ? right : left} id={(forking ? pair.right : pair.left) ?? 1} />;
  }
  return (
    <aside id="call" class="call" aria-label="Selected call" tabIndex={-1} data-own-arrows>
      <header>
        <h2>
          <span class="name">{pair.name}</span>
          {props.first && <span class="tag fork">where the runs part</span>}
          <span class="spacer" />
          {([0, 1] as const).map((side) => (
            <button
              key={side}
              type="button"
              class="quiet"
              title={`Open this call of the ${titles[side].toLowerCase()}, to fork or label it`}
              onClick={() => setForking(side)}
            >
              <Icon name="fork" />
              {titles[side]}
            </button>
          ))}
        </h2>
        <div class="facts">
          <a href={runLink(left.id, pair.left)}>
            {titles[0]} #{pair.left}
          </a>
          <a href={runLink(right.id, pair.right)}>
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
            {likeliestFirst(pair.shifts).map(({ choice, ...shift }) => (
              <div class="choice" key={choice}>
                <span class="label">{choice.trim()}</span>
                {bar(shift.left, "")}
                {bar(shift.right, "solid")}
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

/** The source of each function that was edited between two runs, or two evaluations. */
export function Edits({ edits }: { edits: Edit[] }) {
  return edits.length ? (
    <div class="edits">
      {edits.map(({ name, words }) => (
        <Section key={name} title={`The edit to ${name}`} closed>
          <Words words={words} />
        </Section>
      ))}
    </div>
  ) : null;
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
