import { useLayoutEffect, useRef } from "preact/hooks";

export type Keys = Record<string, () => void>;

/** Bind keys for the whole page. Each entry's name lists its keys, with spaces between. */
export function useKeys(keys: Keys) {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    function press(event: KeyboardEvent) {
      if (event.metaKey || event.ctrlKey || event.altKey || isTaken(event)) return;
      for (const [names, act] of Object.entries(latest.current)) {
        if (names.split(" ").includes(event.key)) {
          event.preventDefault();
          act();
        }
      }
    }
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
}

/** Whether the focused element has its own use for this key. */
function isTaken({ key, target }: KeyboardEvent): boolean {
  const within = (selector: string) => !!(target as Element).closest?.(selector);
  if (within("input:not([type=checkbox]), textarea, select, dialog")) return true;
  if (key === "Enter") return within("a, button, summary");
  return /^(Arrow|Page|Home|End)/.test(key) && within("[data-own-arrows]");
}
