// The shape of a run, held whole in the page. Folding and jumping then need no request; only the
// text of the rows in sight does.
import { useState } from "preact/hooks";
import type { CallRow, Outline, RunDetail, RunSummary } from "../api/schema";
import { traces } from "../api/traces";
import { useLoad } from "../lib/load";

/** The parent of a run's first call. */
const TOP = 0;
const NONE: number[] = [];

export class Shape {
  /** The rows fetched so far. */
  readonly rows = new Map<number, CallRow>();
  /** Grows whenever calls are added. */
  size = 0;
  /** How far the store's changes have been read, once all earlier calls are here. */
  seq: number | undefined;
  private parents = new Map<number, number>();
  private children = new Map<number, number[]>();

  add(outline: Outline) {
    outline.ids.forEach((id, index) => {
      if (this.parents.has(id)) return;
      const parent = outline.parents[index] ?? TOP;
      const siblings = this.children.get(parent) ?? [];
      const late = id < (siblings.at(-1) ?? 0);
      siblings.push(id);
      if (late) siblings.sort((a, b) => a - b);
      this.parents.set(id, parent);
      this.children.set(parent, siblings);
    });
    for (const row of outline.rows) this.rows.set(row.id, row);
    this.size = this.parents.size;
    if (outline.complete) this.seq = outline.seq;
  }

  has = (id: number) => this.parents.has(id);
  childrenOf = (id: number) => this.children.get(id) ?? NONE;

  /** From the parent up. */
  ancestors(id: number): number[] {
    const found = [];
    for (let at = this.parents.get(id); at && found.length < this.size; at = this.parents.get(at)) {
      found.push(at);
    }
    return found;
  }

  /** The calls in sight, depth first, and the depth of each. */
  flatten(isOpen: (id: number, depth: number) => boolean) {
    const [ids, depths]: [number[], number[]] = [[], []];
    const stack = [this.childrenOf(TOP).values()];
    for (let level = stack.at(-1); level; level = stack.at(-1)) {
      const { value: id } = level.next();
      if (id === undefined) {
        stack.pop();
        continue;
      }
      ids.push(id);
      depths.push(stack.length - 1);
      const children = this.children.get(id);
      if (children && isOpen(id, stack.length - 1)) stack.push(children.values());
    }
    return { ids, depths };
  }

  /** These calls, in the order of the tree. */
  inOrder(ids: number[]): number[] {
    const wanted = new Set(ids);
    return ids.length < 2 ? ids : this.flatten(() => true).ids.filter((id) => wanted.has(id));
  }
}

/** The top of the tree at once, then all of it, then whatever a live run adds. */
export function useShape(run: RunDetail): Shape {
  const [shape] = useState(() => new Shape());
  const read = async (part: { head?: boolean; after?: number }) => {
    shape.add(await traces.outline(run.id, part));
    return true;
  };
  const live = run.status === "running";
  const begun = useLoad(() => read({ head: true }), [], false).data;
  const more = async () => {
    await new Promise((painted) => setTimeout(painted, shape.seq === undefined ? 50 : 0));
    return read({ after: shape.seq });
  };
  useLoad(() => (begun ? more() : undefined), [begun], live);
  return shape;
}

/** Fetch the rows of these calls into `shape.rows`, and keep the unfinished ones current. */
export function useRows(run: RunSummary, shape: Shape, ids: number[]) {
  const fetchRows = async () => {
    const wanted = ids.filter((id) => (shape.rows.get(id)?.status ?? "running") === "running");
    if (!wanted.length) return;
    for (const row of await traces.rows(run.id, wanted)) shape.rows.set(row.id, row);
  };
  useLoad(fetchRows, [ids.join()], run.status === "running");
}
