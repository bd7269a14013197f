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
  ["+ -", "Expand all, collapse all"],
  ["e E", "Next and previous error"],
  ["/", "Search"],
  ["n N", "Next and previous match"],
  ["t", "Every call of this function, or back to the tree"],
  ["Enter Esc", "Into the selected call, and back"],
  ["[ ]", "Previous and next page, or turn of a conversation"],
  ["r v", "All runs, all evaluations"],
  ["?", "This list"],
] as const;

export function TopBar({ section }: { section?: string }) {
  const connected = useConnected();
  const help = useRef<HTMLDialogElement>(null);
  const showHelp = () => help.current?.showModal();
  useKeys({ "?": showHelp, ...(!exported && { r: () => go("/"), v: () => go("/evaluations") }) });
  useLayoutEffect(() => remember((saved) => saved), []);
  const evaluating = section === "evaluations";
  return (
    <header class="top-bar">
      <span class="brand">
        <Icon name="logo" />
        ICE Recipes
      </span>
      {!exported && (
        <nav aria-label="Sections">
          <a href="/" aria-current={!evaluating}>
            Runs
          </a>
          <a href="/evaluations" aria-current={evaluating}>
            Evaluations
          </a>
        </nav>
      )}
      <span class="spacer" />
      <output class={`connection ${exported ? "" : connected ? "on" : "off"}`}>
        {exported ? "Exported run" : connected ? "Live" : "Disconnected"}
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
