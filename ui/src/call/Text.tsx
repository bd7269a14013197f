import type { ComponentChild } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Source } from "../api/schema";
import { count } from "../lib/format";

/** How much of a long text is drawn before the reader asks for the rest. */
const FIRST = 20_000;
const COLOURS = 5;
const LONG_PART = 300;

export type Span = [start: number, end: number, expression: string];

interface Props {
  text: string;
  /** Its length in full, if the server sent only the start. */
  length?: number;
  spans?: Span[];
  loadWhole?: () => void;
}

/** Text as it is, with its interpolated parts in colour. */
export function Text({ text, length, spans = [], loadWhole }: Props) {
  const [all, setAll] = useState(false);
  const cut = length !== undefined || (!all && text.length > FIRST);
  const shown = cut ? text.slice(0, FIRST) : text;
  return (
    <>
      {spans.length ? coloured(shown, spans) : blocks(shown)}
      {cut && (
        <button
          type="button"
          class="more"
          onClick={() => {
            setAll(true);
            loadWhole?.();
          }}
        >
          Show all {count(length ?? text.length)} characters
        </button>
      )}
    </>
  );
}

/** A prompt's box starts at its end, where one call differs from the next. */
export function Prompt(props: Props) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => box.current?.scrollTo(0, box.current.scrollHeight), []);
  return (
    <div class="box text prompt" ref={box}>
      <Text {...props} />
    </div>
  );
}

/** Megabytes are laid out a block at a time, as they come into sight. */
function blocks(text: string): ComponentChild {
  if (text.length <= FIRST) return text;
  const parts = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    const line = text.slice(start, start + FIRST).lastIndexOf("\n") + 1;
    end = start + (line > FIRST / 2 ? line : FIRST);
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end += 1;
    parts.push(
      <span class="block" key={start}>
        {text.slice(start, end)}
      </span>,
    );
  }
  return parts;
}

function coloured(text: string, spans: Span[]): ComponentChild {
  // Spans count code points, and JavaScript counts UTF-16 units.
  let [unit, point] = [0, 0];
  const upTo = (end: number) => {
    const start = unit;
    for (; point < end && unit < text.length; point++) {
      unit += (text.codePointAt(unit) ?? 0) > 0xffff ? 2 : 1;
    }
    return text.slice(start, unit);
  };
  const expressions = [...new Set(spans.map((span) => span[2]))];
  const parts = spans.flatMap(([start, end, expression]) => {
    const [before, whole] = [upTo(start), upTo(end)];
    // The label belongs beside the last word, not on the line after it.
    const part = whole.trimEnd() || whole;
    const colour = expressions.indexOf(expression) % COLOURS;
    return [
      blocks(before),
      part && (
        <mark
          key={start}
          class={`part part-${colour} ${part.length > LONG_PART ? "long" : ""}`}
          data-expression={expression}
          title={expression}
        >
          {blocks(part)}
        </mark>
      ),
      whole.slice(part.length),
    ];
  });
  return [parts, blocks(text.slice(unit))];
}

export function Code({ tokens }: { tokens: Source["tokens"] }) {
  return (
    <pre class="box code">
      {tokens.map(([kind, text], index) => (
        <span key={index} class={kind && `code-${kind}`}>
          {text}
        </span>
      ))}
    </pre>
  );
}
