// Values that have a better form than JSON.
import { useState } from "preact/hooks";
import type { CallDetail, Choices, Failure } from "../api/schema";
import { classes, percent } from "../lib/format";
import { Icon } from "../parts/Icon";
import { areMessages, Messages } from "./Messages";
import { asNumber, asText, entriesOf, isFields, Value } from "./Value";

const METHODS: Record<string, string> = {
  exact: "The model's own probability of each whole choice",
  top_logprobs: "From the likeliest tokens that the provider reports",
  sampled: "Counted from sampled replies",
};

/** More choices than this have to be scrolled, so the likeliest come first. */
const IN_SIGHT = 10;

export function Probabilities(props: {
  classification: Choices;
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
        {props.choose && <span>Click another choice to fork the run</span>}
      </div>
      {explanation && <div class="box text">{explanation}</div>}
    </>
  );
}

/** A dict of probabilities as bars, and anything else as it is. */
export function Odds({ value }: { value: unknown }) {
  const choices = entriesOf(value).map(([name, share]): [string, number] => [
    name,
    asNumber(share) ?? Number.NaN,
  ]);
  if (!choices.length || choices.some(([, share]) => Number.isNaN(share)))
    return <Value value={value} />;
  return (
    <Probabilities
      classification={{ choices, method: null, coverage: null, unseen: [], explanation: null }}
    />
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

export function Result({ call: { row, result } }: { call: CallDetail }) {
  if (areMessages(result)) return <Messages messages={result} />;
  if (areHits(result)) return <Hits hits={result} />;
  if (row.kind === "search" && String(result) === "") return <Note text="Nothing found." />;
  return (
    <div class="box">
      <Value value={result} />
    </div>
  );
}

type Hit = Record<string, unknown>;

export const areHits = (value: unknown): value is Hit[] =>
  Array.isArray(value) &&
  value.length > 0 &&
  value.every(
    (hit) => isFields(hit) && ["title", "text", "source"].every((key) => asText(hit[key])),
  );

/** Passages. One that is `folded` shows its quotation, and opens on the whole. */
export function Hits({ hits, folded }: { hits: Hit[]; folded?: boolean }) {
  return (
    <ol class="hits">
      {hits.map((hit, index) => (
        <Passage key={index} hit={hit} folded={folded} />
      ))}
    </ol>
  );
}

function Passage({
  hit: { title, text, source, quote, ...rest },
  folded,
}: {
  hit: Hit;
  folded?: boolean;
}) {
  const [open, setOpen] = useState(!folded);
  const [whole = "", quoted = "", place = ""] = [text, quote, source].map(
    (each) => asText(each)?.text,
  );
  const at = quoted ? whole.indexOf(quoted) : -1;
  const others = Object.entries(at < 0 && quote ? { quote, ...rest } : rest);
  return (
    <li>
      {folded ? (
        <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name="chevron" />
          <b>{asText(title)?.text || place}</b>
        </button>
      ) : (
        <b>{asText(title)?.text}</b>
      )}
      {/^https?:\/\//i.test(place) ? (
        <a href={place} target="_blank" rel="noreferrer">
          {place}
        </a>
      ) : (
        <small>{place.split(/(?<=[\\/])/).map((part) => [part, <wbr key={part} />])}</small>
      )}
      {!open ? (
        <span class="text start">{quoted ? <mark>{quoted}</mark> : whole.slice(0, 400)}</span>
      ) : at < 0 ? (
        <Value value={text} />
      ) : (
        <span class="text">
          {whole.slice(0, at)}
          <mark>{quoted}</mark>
          {whole.slice(at + quoted.length)}
        </span>
      )}
      {open && others.length > 0 && (
        <span class="others">
          {others.map(
            ([name, value]) =>
              value != null &&
              value !== "" && (
                <span key={name}>
                  <span class="key">{name}</span>
                  <Value value={value} depth={2} />
                </span>
              ),
          )}
        </span>
      )}
    </li>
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
