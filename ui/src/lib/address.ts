// The address bar holds the state worth sharing: the page, the selected call, the filters.
import { useLayoutEffect, useState } from "preact/hooks";

let address = new URL(location.href);
let writing: number | undefined;
const listeners = new Set<() => void>();

function show(next: URL) {
  clearTimeout(writing);
  address = next;
  for (const listener of listeners) listener();
}

export function go(href: string, how: "pushState" | "replaceState" = "pushState") {
  history.replaceState(null, "", address);
  history[how](null, "", href);
  show(new URL(location.href));
}

/** Change or, with undefined or "", remove query parameters, adding nothing to the history. */
export function setQuery(changes: Record<string, string | number | undefined>) {
  const next = new URL(address);
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined || value === "") next.searchParams.delete(name);
    else next.searchParams.set(name, String(value));
  }
  show(next);
  // Browsers limit how often the address may change, and a held arrow key passes that limit.
  writing = setTimeout(() => history.replaceState(null, "", address), 60);
}

export function useAddress() {
  const [, setShown] = useState(address);
  useLayoutEffect(() => {
    const update = () => setShown(address);
    listeners.add(update);
    return () => void listeners.delete(update);
  }, []);
  return { path: address.pathname.split("/").filter(Boolean), query: address.searchParams };
}

export const runLink = (run: string, call?: number | null) =>
  `/traces/${run}${call ? `?call=${call}` : ""}`;

addEventListener("popstate", () => show(new URL(location.href)));
addEventListener("click", (event) => {
  const href = (event.target as Element).closest("a:not([target])")?.getAttribute("href");
  if (!href?.startsWith("/") || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  go(href);
});

/** Follow a row's link from a click anywhere on it, unless the click had another purpose. */
export const openRow = (href: string) => (event: MouseEvent) => {
  if (!(event.target as Element).closest("a, label") && getSelection()?.isCollapsed) go(href);
};
