import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { Refusal } from "../api/http";
import { onChange } from "../api/live";

export interface Loaded<T> {
  data?: T;
  error?: string;
}

/**
 * Load whenever `inputs` change and, if `live`, whenever the store does.
 * The last data stays until the next has come, so that nothing flickers.
 */
export function useLoad<T>(
  load: () => Promise<T> | undefined,
  inputs: unknown[],
  live = false,
): Loaded<T> {
  const [state, setState] = useState<Loaded<T>>({});
  useLayoutEffect(() => {
    let [wanted, busy, stale] = [true, false, false];
    async function refresh() {
      stale = true;
      if (busy) return;
      busy = true;
      while (stale && wanted) {
        stale = false;
        const began = performance.now();
        try {
          const data = await load();
          if (wanted) setState({ data });
        } catch (fault) {
          const error = (fault as Error).message;
          if (wanted)
            setState((last) => (fault instanceof Refusal ? { error } : { ...last, error }));
        }
        // Rest as long as it took, so that a slow query leaves time for the run that it watches.
        await new Promise((resume) => setTimeout(resume, performance.now() - began));
      }
      busy = false;
    }
    refresh();
    const stop = live ? onChange(refresh) : undefined;
    return () => {
      wanted = false;
      stop?.();
    };
  }, [...inputs, live]);
  return state;
}

/** `value`, once it has stopped changing. */
export function useSettled<T>(value: T, milliseconds = 120): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** The time in seconds, kept current while `ticking`. */
export function useNow(ticking: boolean): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = ticking ? setInterval(() => setTick(Date.now()), 500) : undefined;
    return () => clearInterval(timer);
  }, [ticking]);
  return Date.now() / 1000;
}

export function useTitle(title: string | undefined) {
  useEffect(() => {
    if (title) document.title = `${title} · ICE Recipes`;
  }, [title]);
}
