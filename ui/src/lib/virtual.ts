import {
  elementScroll,
  observeElementOffset,
  observeElementRect,
  Virtualizer,
} from "@tanstack/virtual-core";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export const ROW_HEIGHT = 26;

/** Draw only the rows in sight, out of `count`. `ref` is for what scrolls, under any `head`. */
export function useVirtual(count: number, height = ROW_HEIGHT, head = 0) {
  const ref = useRef<HTMLDivElement>(null);
  const [, setChanges] = useState(0);
  const options = {
    count,
    overscan: 8,
    getScrollElement: () => ref.current,
    estimateSize: () => height,
    observeElementRect,
    observeElementOffset,
    scrollToFn: elementScroll,
    onChange: () => setChanges((changes) => changes + 1),
  };
  const [virtualizer] = useState(() => new Virtualizer<HTMLDivElement, Element>(options));
  virtualizer.setOptions(options);
  useLayoutEffect(() => virtualizer._didMount(), []);
  useLayoutEffect(() => virtualizer._willUpdate());

  /** Bring a row into sight: by the least scrolling if it is near, else to the middle. */
  function reveal(index: number) {
    const box = ref.current;
    if (!box || index < 0) return;
    const top = index * height;
    const nearest = Math.min(top, Math.max(box.scrollTop, top + height + head - box.clientHeight));
    const far = Math.abs(nearest - box.scrollTop) > 2 * height;
    box.scrollTop = far ? top - box.clientHeight / 2 : nearest;
  }

  return {
    ref,
    reveal,
    indexes: virtualizer
      .getVirtualItems()
      .map((item) => item.index)
      .filter((index) => index < count),
    size: { height: `${count * height}px` },
    place: (index: number) => ({ top: `${index * height}px` }),
    page: Math.max(1, Math.floor((ref.current?.clientHeight ?? 0) / height) - 1),
  };
}

/** The keys that move a selection through a list. */
export function listKeys(at: number, count: number, page: number, to: (index: number) => void) {
  const move = (index: number) => () => count && to(Math.max(0, Math.min(count - 1, index)));
  return {
    "j ArrowDown": move(at + 1),
    "k ArrowUp": move(at - 1),
    PageDown: move(at + page),
    PageUp: move(at - page),
    "g Home": move(0),
    "G End": move(count),
  };
}
