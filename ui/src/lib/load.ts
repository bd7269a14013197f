import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Refusal } from "../api/http";
import { onChange } from "../api/live";

export interface Loaded<T> {
  data?: T;
  error?: string;
  /** The data is still that of earlier inputs. */
  stale?: boolean;
}

/**
 * The one way to read: load whenever `inputs` change, and whenever the store does.
 * What cannot change any more is not `live`, and is loaded again only after a failure.
 * The last data stays until the next has come, so that nothing flickers; if that fails, it goes.
 */
export function useLoad<T>(
  load: () => Promise<T> | undefined,
  inputs: unknown[],
  live = true,
): Loaded<T> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<Loaded<T> & { key?: string }>({});
  const latest = useRef(load);
  latest.current = load;
  useLayoutEffect(() => {
    let [wanted, busy, due, failed] = [true, false, false, false];
    async function refresh() {
      due = true;
      if (busy) return;
      busy = true;
      while (due && wanted) {
        due = failed = false;
        const began = performance.now();
        try {
          const data = await latest.current();
          if (wanted) setState({ key, data });
        } catch (fault) {
          failed = true;
          const error = (fault as Error).message;
          const keep = (last: typeof state) => last.key === key && !(fault instanceof Refusal);
          if (wanted)
            setState((last) => ({ key, error, data: keep(last) ? last.data : undefined }));
        }
        // Rest as long as it took, so that a slow query leaves time for the run that it watches.
        await new Promise((resume) => setTimeout(resume, performance.now() - began));
      }
      busy = false;
    }
    refresh();
    const stop = onChange(() => (live || failed) && refresh());
    return () => {
      wanted = false;
      stop();
    };
  }, [key, live]);
  return { ...state, stale: state.key !== key };
}

export type Action = ReturnType<typeof useAction>;

/** The one way to write: one request at a time, and its failure kept for the page to show. */
export function useAction() {
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  const busy = useRef(false);
  async function run(work: () => Promise<unknown>) {
    if (busy.current) return;
    busy.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({});
    } catch (fault) {
      setState({ error: (fault as Error).message });
    }
    busy.current = false;
  }
  return { ...state, run };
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
