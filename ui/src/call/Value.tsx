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
  if ($ice === "dict" && Array.isArray(mark.items) && mark.items.every(Array.isArray)) {
    const fields = Object.fromEntries(mark.items.map(([key, item]) => [brief(key), item]));
    // Keys that read alike once shortened are left as pairs.
    if (Object.keys(fields).length === mark.items.length)
      return <Fold value={fields} depth={depth} />;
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

function Fold({ value, depth }: { value: object; depth: number }) {
  const entries = Object.entries(value);
  const line = brief(value);
  const flat = entries.every(([, item]) => typeof item !== "object" || item === null);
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
          {entries.slice(0, shown).map(([key, item]) => (
            <span class="entry" key={key}>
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
