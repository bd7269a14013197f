// The one way to keep a place. What is not worth an address, such as how far a list is scrolled,
// belongs to the entry in the browser's history, so that Back returns to it.
import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { kept } from "./address";

export function useKept<T>(name: string, initial: T) {
  const [value, setValue] = useState(() => (kept().has(name) ? (kept().get(name) as T) : initial));
  const latest = useRef(value);
  const keep = (next: T | ((last: T) => T)) => {
    latest.current = next instanceof Function ? next(latest.current) : next;
    kept().set(name, latest.current);
    setValue(latest.current);
  };
  return [value, keep] as const;
}

/** Keep a box's offset while it shows the same `content`; new content starts at the top. */
export function useKeptScroll(box: RefObject<HTMLElement | null>, name: string, content?: string) {
  useLayoutEffect(() => {
    const element = box.current;
    if (!element || content === undefined) return;
    const last = kept().get(name) as { content: string; top: number } | undefined;
    element.scrollTop = last?.content === content ? last.top : 0;
    const keep = () => kept().set(name, { content, top: element.scrollTop });
    keep();
    element.addEventListener("scroll", keep, { passive: true });
    const entry = kept();
    return () => {
      element.removeEventListener("scroll", keep);
      // A scroll is announced only with the next frame, and a quick key can leave before that.
      entry.set(name, { content, top: element.scrollTop });
    };
  }, [content]);
}
