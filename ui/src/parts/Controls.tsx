import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { setQuery, useAddress } from "../lib/address";
import { count } from "../lib/format";
import { useKeys } from "../lib/keys";
import { useSettled } from "../lib/load";
import { useMarks } from "../lib/search";
import { Icon, IconButton } from "./Icon";

export function SearchBox(props: {
  label: string;
  value: string;
  onInput: (text: string) => void;
  onEnter?: (backwards: boolean) => void;
  children?: ComponentChildren;
}) {
  const input = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => input.current?.select() });
  return (
    <label class="search-box">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label={props.label}
        placeholder={props.label}
        spellcheck={false}
        maxLength={500}
        value={props.value}
        onInput={(event) => props.onInput(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === "Enter") props.onEnter?.(event.shiftKey);
          if (event.key !== "Escape" && event.key !== "ArrowDown") return;
          event.preventDefault();
          event.currentTarget.blur();
        }}
      />
      {props.children || <kbd>/</kbd>}
    </label>
  );
}

/** Set a filter in the address, and go back to the first page. */
export const filter = (name: string) => (value: string) =>
  setQuery({ [name]: value, offset: undefined });

/** The search of a list. Enter moves on to its first row. */
export function ListSearch({ label }: { label: string }) {
  const text = useAddress().query.get("q") ?? "";
  useMarks(text, ".list tbody");
  const toFirstRow = () => dispatchEvent(new KeyboardEvent("keydown", { key: "Home" }));
  return <SearchBox label={label} value={text} onInput={filter("q")} onEnter={toFirstRow} />;
}

export function Select(props: {
  label: string;
  /** What choosing nothing is called, if that can be done. */
  none?: string;
  value: string;
  options: (string | [value: string, text: string])[];
  onChange: (value: string) => void;
}) {
  return (
    <select
      aria-label={props.label}
      value={props.value}
      onChange={(event) => props.onChange(event.currentTarget.value)}
      title={props.label}
    >
      {props.none && <option value="">{props.none}</option>}
      {props.options.map((option) => {
        const [value, text] = typeof option === "string" ? [option, option] : option;
        return (
          <option key={value} value={value}>
            {text}
          </option>
        );
      })}
    </select>
  );
}

/** Which of a few filters is in force. It is kept in the address, as `show`. */
export function useTab<const Name extends string>(names: [Name, ...Name[]]): Name {
  const asked = useAddress().query.get("show");
  return names.find((name) => name === asked) ?? names[0];
}

type Tab = [show: string, title: string, size?: number];

export function Tabs(props: {
  shown: string;
  tabs: (Tab | false)[];
  onPick?: (show: string) => void;
}) {
  const { shown, tabs, onPick = filter("show") } = props;
  return (
    <div class="tabs">
      {tabs
        .filter((tab) => !!tab)
        .map(([show, title, size]) => (
          <button
            key={show}
            type="button"
            aria-pressed={show === shown}
            onClick={() => onPick(show)}
          >
            {title} {size !== undefined && <span class="number">{count(size)}</span>}
          </button>
        ))}
    </div>
  );
}

const PAGE_SIZE = 100;

const offsetOf = (query: URLSearchParams) =>
  Math.max(0, Math.floor(Number(query.get("offset"))) || 0);

/** The search and the page that the address asks for. */
export function useListQuery() {
  const { query } = useAddress();
  return { q: useSettled(query.get("q") ?? ""), offset: offsetOf(query), limit: PAGE_SIZE };
}

export function Pager({ total = 0 }: { total?: number }) {
  const offset = offsetOf(useAddress().query);
  const turn = (by: number) => () => {
    const next = Math.max(0, offset + by * PAGE_SIZE);
    if (by < 0 || next < total) setQuery({ offset: next || undefined });
  };
  useKeys({ "[": turn(-1), "]": turn(1) });
  const last = Math.min(total, offset + PAGE_SIZE);
  return (
    <nav class="pager" aria-label="Pages">
      {offset < total && `${count(offset + 1)}–${count(last)} of ${count(total)}`}
      <IconButton icon="back" label="Previous page" disabled={!offset} onClick={turn(-1)} />
      <IconButton icon="chevron" label="Next page" disabled={last >= total} onClick={turn(1)} />
    </nav>
  );
}

export function Copy({ what, text }: { what: string; text: () => string | Promise<string> }) {
  const [copied, setCopied] = useState(false);
  async function copy() {
    await toClipboard(await text());
    setCopied(true);
    setTimeout(() => setCopied(false), 1200);
  }
  return <IconButton icon={copied ? "ok" : "copy"} label={`Copy ${what}`} onClick={copy} />;
}

async function toClipboard(text: string) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page served by plain HTTP from another machine has no clipboard API.
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}
