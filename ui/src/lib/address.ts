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

const places = new Map<number, Map<string, unknown>>();
let entry: number = history.state ?? Date.now();

/** What is kept for this entry of the browser's history. */
export function kept(): Map<string, unknown> {
  if (!places.has(entry)) places.set(entry, new Map());
  return places.get(entry) as Map<string, unknown>;
}

export function go(href: string | URL, how: "pushState" | "replaceState" = "pushState") {
  const [next, place] = [new URL(href, address), kept()];
  history.replaceState(entry, "", address);
  entry = Math.max(Date.now(), entry + 1);
  if (next.pathname === address.pathname) places.set(entry, new Map(place));
  history[how](entry, "", next);
  show(next);
}

/** Change or, with undefined or "", remove query parameters, as a `step` that Back undoes or not. */
export function setQuery(changes: Record<string, string | number | undefined>, step = false) {
  const next = new URL(address);
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined || value === "") next.searchParams.delete(name);
    else next.searchParams.set(name, String(value));
  }
  if (step) return go(next);
  show(next);
  // Browsers limit how often the address may change, and a held arrow key passes that limit.
  writing = setTimeout(() => history.replaceState(entry, "", address), 60);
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

export const stepLink = (name: string) => `/steps/${encodeURIComponent(name)}`;

addEventListener("popstate", () => {
  entry = history.state ?? Date.now();
  show(new URL(location.href));
});
addEventListener("click", (event) => {
  const href = (event.target as Element).closest("a:not([target])")?.getAttribute("href");
  if (!href?.startsWith("/") || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  go(href);
});
