// Values that have a better form than JSON.
import type { Classification, Failure } from "../api/schema";
import { classes, percent } from "../lib/format";
import { Icon } from "../parts/Icon";
import { asText, isFields, Value } from "./Value";

const METHODS: Record<string, string> = {
  exact: "The model's own probability of each whole choice",
  top_logprobs: "From the likeliest tokens that the provider reports",
  sampled: "Counted from sampled replies",
};

/** More choices than this have to be scrolled, so the likeliest come first. */
const IN_SIGHT = 10;

export function Probabilities(props: {
  classification: Classification;
  /** Runs the recipe again with this choice, if that can be done. */
  choose?: (choice: string) => void;
}) {
  const { choices, method, coverage, unseen, explanation } = props.classification;
  const ranked = [...choices].sort((a, b) => b[1] - a[1]);
  const best = ranked[0]?.[0];
  return (
    <>
      <div class="choices">
        {(choices.length > IN_SIGHT ? ranked : choices).map(([choice, probability]) => {
          const choose = choice === best ? undefined : props.choose;
          const Tag = choose ? "button" : "div";
          return (
            <Tag
              key={choice}
              class={classes("choice", choice === best && "best")}
              title={choose && `Fork: run again with ${choice.trim()} chosen here`}
              onClick={choose && (() => choose(choice))}
            >
              <span class="label">{choice.trim() || JSON.stringify(choice)}</span>
              <span class="meter">
                <span style={{ width: `${probability * 100}%` }} />
              </span>
              <span class="number">
                {unseen.includes(choice) ? "unseen" : percent(probability)}
              </span>
              {props.choose && <span class="hint">{choose && <Icon name="fork" />}</span>}
            </Tag>
          );
        })}
      </div>
      <div class="facts">
        {method && (
          <span title={METHODS[method]}>
            method <b>{method}</b>
          </span>
        )}
        {coverage != null && (
          <span title="The probability that fell on the choices, before normalising">
            coverage <b>{percent(coverage)}</b>
          </span>
        )}
        {choices.length > IN_SIGHT && <span>{choices.length} choices</span>}
        <span class="spacer" />
        {props.choose && <span>Click another choice to fork</span>}
      </div>
      {explanation && <div class="box text">{explanation}</div>}
    </>
  );
}

export function Note({ text, warning }: { text: string; warning?: boolean }) {
  return (
    <p class={classes("note", warning && "warning")}>
      {warning && <Icon name="warning" />}
      {text}
    </p>
  );
}

type Hit = Record<"title" | "text" | "source", unknown>;

export const areHits = (value: unknown): value is Hit[] =>
  Array.isArray(value) &&
  value.length > 0 &&
  value.every(
    (hit) => isFields(hit) && ["title", "text", "source"].every((key) => asText(hit[key])),
  );

export function Hits({ hits }: { hits: Hit[] }) {
  return (
    <ol class="hits">
      {hits.map((hit, index) => {
        const source = asText(hit.source)?.text ?? "";
        return (
          <li key={index}>
            <b>{asText(hit.title)?.text}</b>
            {/^https?:\/\//i.test(source) ? (
              <a href={source} target="_blank" rel="noreferrer">
                {source}
              </a>
            ) : (
              <small>{source}</small>
            )}
            <Value value={hit.text} />
          </li>
        );
      })}
    </ol>
  );
}

export function Traceback({ error }: { error: Failure }) {
  return (
    <div class="failure">
      <p>
        <b>{error.type}</b> <Value value={error.message} />
      </p>
      {error.traceback && (
        <div class="traceback">
          <Value value={error.traceback} />
        </div>
      )}
    </div>
  );
}
