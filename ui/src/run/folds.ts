import { useMemo } from "preact/hooks";
import { useKept } from "../lib/place";
import type { Shape } from "./outline";

/** A run of up to this many calls starts with all of them in sight. */
const SMALL_RUN = 200;

export type Folds = ReturnType<typeof useFolds>;

/** Which calls are open, and so which rows the tree has. */
export function useFolds(shape: Shape, calls: number) {
  const [state, setState] = useKept("folds", {
    all: calls <= SMALL_RUN,
    but: new Map<number, boolean>(),
  });
  const isOpen = (id: number, depth: number) => state.but.get(id) ?? (state.all || depth === 0);
  const set = (ids: number[], open: boolean) =>
    setState(({ all, but }) => ({
      all,
      but: new Map([...but, ...ids.map((id) => [id, open] as const)]),
    }));
  return {
    ...useMemo(() => shape.flatten(isOpen), [state, shape.size]),
    isOpen,
    set,
    setAll: (all: boolean) => setState({ all, but: new Map() }),
  };
}
