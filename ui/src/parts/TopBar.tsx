import { useLayoutEffect, useRef } from "preact/hooks";
import { exported } from "../api/exported";
import { useConnected } from "../api/live";
import { go } from "../lib/address";
import { useKeys } from "../lib/keys";
import { Icon, IconButton } from "./Icon";

const SHORTCUTS = [
  ["↓ ↑ j k", "Next and previous row"],
  ["→ ← l h", "Open and close a call; go to its child or parent"],
  ["Home End g G", "First and last row"],
  ["PgUp PgDn", "Up and down by a screen"],
  ["+ -", "Expand all, collapse all"],
  ["e E", "Next and previous error"],
  ["/", "Search"],
  ["n N", "Next and previous match"],
  ["t", "Every call of this function, or back to the tree"],
  ["Enter Esc", "Open the row, or go into the selected call, and back"],
  ["x", "Tick an evaluation, to compare it"],
  ["y n 1 e u", "When labelling: right, wrong, a choice, edit, undo"],
  ["[ ]", "Previous and next page, or turn of a conversation"],
  ["a r v p", "Ask, runs, evaluations, steps"],
  ["?", "This list"],
] as const;

export function TopBar({ section }: { section?: string }) {
  const connected = useConnected();
  const help = useRef<HTMLDialogElement>(null);
  const showHelp = () => help.current?.showModal();
  const pages = { a: "/ask", r: "/", v: "/evaluations", p: "/steps" };
  const jumps = Object.entries(exported ? {} : pages).map(([key, page]) => [key, () => go(page)]);
  useKeys({ "?": showHelp, ...Object.fromEntries(jumps) });
  useLayoutEffect(() => remember((saved) => saved), []);
  return (
    <header class="top-bar">
      <span class="brand">
        <Icon name="logo" />
        ICE Recipes
      </span>
      {!exported && (
        <nav aria-label="Sections">
          <a href="/" aria-current={["", "traces", "diff"].includes(section ?? "")}>
            Runs
          </a>
          <a href="/evaluations" aria-current={section === "evaluations"}>
            Evaluations
          </a>
          <a href="/steps" aria-current={section === "steps"}>
            Steps
          </a>
          <a href="/ask" aria-current={section === "ask"}>
            Ask
          </a>
        </nav>
      )}
      <span class="spacer" />
      <output class={`connection ${exported ? "" : connected ? "on" : "off"}`}>
        {exported ? "Exported run" : connected ? "Live" : "Disconnected: this may be out of date"}
      </output>
      <IconButton icon="keys" label="Keyboard shortcuts" onClick={showHelp} />
      <IconButton icon="theme" label="Switch theme" onClick={() => remember(otherTheme)} />
      <dialog ref={help} aria-label="Keyboard shortcuts">
        <form method="dialog">
          <h2>Keyboard shortcuts</h2>
          <button type="submit">Close</button>
        </form>
        <dl>
          {SHORTCUTS.map(([keys, action]) => (
            <div key={keys}>
              <dt>
                {keys.split(" ").map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dt>
              <dd>{action}</dd>
            </div>
          ))}
        </dl>
      </dialog>
    </header>
  );
}

function otherTheme(): string {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  return (document.documentElement.style.colorScheme || system) === "dark" ? "light" : "dark";
}

/** Apply the theme that `choose` picks, given the saved one, and save it. */
function remember(choose: (saved: string) => string) {
  const { style } = document.documentElement;
  try {
    style.colorScheme = localStorage.theme = choose(localStorage.theme ?? "");
  } catch {
    style.colorScheme = choose(""); // The browser denies this page storage.
  }
}
