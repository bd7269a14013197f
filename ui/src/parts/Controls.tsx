import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { setQuery } from "../lib/address";
import { count } from "../lib/format";
import { useKeys } from "../lib/keys";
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

export function Select(props: {
  label: string;
  /** What choosing nothing is called. */
  none: string;
  value: string;
  options: (string | [value: string, text: string])[];
  onChange: (value: string) => void;
}) {
  return (
    <select
      aria-label={props.label}
      value={props.value}
      onChange={(event) => props.onChange(event.currentTarget.value)}
    >
      <option value="">{props.none}</option>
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

/** A few filters, of which one is in force. It is kept in the address, as `show`. */
export function Tabs({ shown, tabs }: { shown: string; tabs: [string, string, number][] }) {
  return (
    <div class="tabs">
      {tabs.map(([show, title, size]) => (
        <button
          key={show}
          type="button"
          aria-pressed={show === shown}
          onClick={() => setQuery({ show, offset: undefined })}
        >
          {title} <span class="number">{count(size)}</span>
        </button>
      ))}
    </div>
  );
}

export const PAGE_SIZE = 100;

export const offsetOf = (query: URLSearchParams) =>
  Math.max(0, Math.floor(Number(query.get("offset"))) || 0);

export function Pager({ offset, total }: { offset: number; total: number }) {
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
