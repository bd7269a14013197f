import { createContext } from "preact";
import { useContext, useState } from "preact/hooks";
import { count, plural } from "../lib/format";
import { Icon } from "../parts/Icon";
import { Text } from "./Text";

/** Asks the server for what it cut from the call in sight. */
export const LoadWhole = createContext(() => {});

const ITEMS = 100;

type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A string, or the start of one that the server cut. */
export function asText(value: unknown): { text: string; length?: number } | undefined {
  if (typeof value === "string") return { text: value };
  if (!isFields(value) || value.$ice !== "more") return undefined;
  return { text: String(value.start), length: Number(value.length) };
}

/** Any stored value, folded below its first levels. */
export function Value({ value, depth = 0 }: { value: unknown; depth?: number }) {
  const loadWhole = useContext(LoadWhole);
  const text = asText(value);
  if (text) {
    return (
      <span class={depth || !text.text ? "text quoted" : "text"}>
        <Text {...text} loadWhole={loadWhole} />
      </span>
    );
  }
  if (typeof value !== "object" || value === null)
    return <span class="literal">{brief(value)}</span>;
  if (isFields(value) && typeof value.$ice === "string") return <Mark mark={value} depth={depth} />;
  return <Fold value={value} depth={depth} />;
}

/** What stands for a value that JSON cannot hold. */
function Mark({ mark, depth }: { mark: Fields; depth: number }) {
  const { $ice, type, repr, hex, length, ...rest } = mark;
  const loadWhole = useContext(LoadWhole);
  if ($ice === "cut" && "start" in mark) {
    return (
      <>
        <Value value={mark.start} depth={depth} />
        <span class="mark">
          {" "}
          … its length was {count(Number(length))}; the store kept only this.
        </span>
      </>
    );
  }
  if (isPairs(mark)) {
    const entries = mark.items.map(
      (pair): Entry => (Array.isArray(pair) ? [keyText(pair[0]), pair[1]] : ["…", pair]),
    );
    return <Fold value={mark} entries={entries} depth={depth} />;
  }
  if ($ice === "rest") {
    return (
      <button type="button" class="more" onClick={loadWhole}>
        Load {count(Number(length))} more
      </button>
    );
  }
  return (
    <span>
      <span class={$ice === "float" || $ice === "int" ? "literal" : "mark"}>{brief(mark)}</span>
      {Object.keys(rest).length > 0 && <Fold value={rest} depth={depth + 2} />}
    </span>
  );
}

type Entry = [key: string, item: unknown];

/** A dict whose keys a JavaScript object could not hold, or would put in another order. */
const isPairs = (value: Fields): value is Fields & { items: unknown[] } =>
  value.$ice === "dict" && Array.isArray(value.items);

export const entriesOf = (value: unknown): Entry[] =>
  !isFields(value)
    ? []
    : isPairs(value)
      ? (value.items.filter(Array.isArray) as Entry[])
      : Object.entries(value);

/** A number, even if it came as a mark, as 1.0 does. */
export const asNumber = (value: unknown) =>
  isFields(value) && value.$ice === "float"
    ? Number(value.repr)
    : typeof value === "number"
      ? value
      : undefined;

const keyText = (key: unknown) => (typeof key === "string" ? JSON.stringify(key) : brief(key));

/** A value as JSON text, with numbers and keys as they were recorded. */
export function asJson(value: unknown, indent = "\n"): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value ?? null);
  const mark = value as Fields;
  if (["int", "float", "bytes"].includes(String(mark.$ice)) && mark.repr) return String(mark.repr);
  const inner = `${indent}  `;
  const pairs = isPairs(mark) ? (mark.items as Entry[]) : Object.entries(value);
  const isList = Array.isArray(value);
  const lines = pairs.map(
    ([key, item]) => (isList ? "" : `${asJson(key, inner)}: `) + asJson(item, inner),
  );
  const inside = lines.length ? inner + lines.join(`,${inner}`) + indent : "";
  return isList ? `[${inside}]` : `{${inside}}`;
}

function Fold(props: { value: object; entries?: Entry[]; depth: number }) {
  const { value, entries = Object.entries(value), depth } = props;
  const line = brief(value);
  const flat = entries.every(
    ([, item]) => typeof item !== "object" || item === null || (item as Fields).repr,
  );
  const [open, setOpen] = useState(depth < 2 && entries.length <= 20);
  // The records of a list start folded, a line each.
  const below = depth + (Array.isArray(value) && entries.length > 1 ? 2 : 1);
  const [shown, setShown] = useState(ITEMS);
  if (Array.isArray(value) ? flat && !line.includes("…") && line.length < 60 : !entries.length) {
    return <span class="text">{line}</span>;
  }
  return (
    <span class="fold">
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name="chevron" />
        <span>{open ? plural(entries.length, Array.isArray(value) ? "item" : "field") : line}</span>
      </button>
      {open && (
        <span class={depth < 20 ? "entries indented" : "entries"}>
          {entries.slice(0, shown).map(([key, item], index) => (
            <span class="entry" key={index}>
              <span class="key">{key}</span>
              <Value value={item} depth={below} />
            </span>
          ))}
          {shown < entries.length && (
            <button type="button" class="more" onClick={() => setShown(shown * 5)}>
              Show more of {count(entries.length)}
            </button>
          )}
        </span>
      )}
    </span>
  );
}

/** A value on one line, spelt as in Python. */
function brief(value: unknown, depth = 0): string {
  const text = asText(value)?.text;
  if (text !== undefined) return JSON.stringify(text.length > 40 ? `${text.slice(0, 40)}…` : text);
  if (value == null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "object") return String(value);
  if (isFields(value) && isPairs(value)) {
    const pairs = value.items.slice(0, depth < 2 ? 6 : 0).filter(Array.isArray);
    const items = pairs.map(([key, item]) => `${keyText(key)}: ${brief(item, depth + 1)}`);
    return `{${[...items, ...(pairs.length < value.items.length ? ["…"] : [])].join(", ")}}`;
  }
  if (isFields(value) && typeof value.$ice === "string") {
    const size = value.length === undefined ? "" : `, length ${count(Number(value.length))}`;
    return String(value.repr ?? value.hex ?? `<${value.type ?? value.$ice}${size}>`);
  }
  const list = Array.isArray(value);
  const entries = Object.entries(value);
  const items = entries
    .slice(0, depth < 2 ? 6 : 0)
    .map(([key, item]) => (list ? "" : `${key}: `) + brief(item, depth + 1));
  const inside = [...items, ...(items.length < entries.length ? ["…"] : [])].join(", ");
  return list ? `[${inside}]` : `{${inside}}`;
}
