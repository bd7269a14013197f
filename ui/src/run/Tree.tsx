import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { CallRow, RunDetail } from "../api/schema";
import { classes, count, elapsed } from "../lib/format";
import { useKeys } from "../lib/keys";
import { useNow } from "../lib/load";
import { listKeys, ROW_HEIGHT, useVirtual } from "../lib/virtual";
import { Icon } from "../parts/Icon";
import { Glyph, Served } from "../parts/Status";
import type { Folds } from "./folds";
import { type Shape, useRows } from "./outline";

const INDENT = 16;
const MAX_INDENT = 208;

export interface ListProps {
  run: RunDetail;
  shape: Shape;
  selected: number;
  select: (id: number) => void;
}

export function Tree(props: ListProps & { folds: Folds; matches: number[]; errors: number[] }) {
  const { run, shape, folds, selected, select } = props;
  const { ids, depths } = folds;
  const list = useVirtual(ids.length);
  const shown = list.indexes.map((index) => ({
    index,
    id: ids[index] as number,
    depth: depths[index] as number,
  }));
  useRows(run, shape, [...shown.map((row) => row.id), ...(shape.has(selected) ? [selected] : [])]);
  const matches = useMemo(() => new Set(props.matches), [props.matches]);
  const aboveErrors = useMemo(
    () => new Set(props.errors.flatMap((id) => shape.ancestors(id))),
    [props.errors],
  );
  const now = useNow(run.status === "running");
  const span = [run.started, run.ended ?? (run.status === "died" ? run.last_seen : now)] as const;

  // Calls that arrive above the selection must not push it down the screen.
  const at = useMemo(() => ids.indexOf(selected), [ids, selected]);
  const before = useRef({ selected, at: -1, size: 0 });
  useLayoutEffect(() => {
    const [box, last] = [list.ref.current, before.current];
    const arrivals = last.selected === selected && last.at >= 0 && last.size !== shape.size;
    if (!arrivals) list.reveal(at);
    else if (box?.scrollTop) box.scrollTop += (at - last.at) * ROW_HEIGHT;
  }, [selected, at]);
  useLayoutEffect(() => {
    before.current = { selected, at, size: shape.size };
  });

  const [child] = shape.childrenOf(selected);
  const open = folds.isOpen(selected, depths[at] ?? 0);
  useKeys({
    ...listKeys(at, ids.length, list.page, (index) => select(ids[index] as number)),
    "l ArrowRight": () => child && (open ? select(child) : folds.set([selected], true)),
    "h ArrowLeft": () =>
      child && open
        ? folds.set([selected], false)
        : select(shape.ancestors(selected)[0] ?? selected),
  });

  // Deep in a tree, the indentation that all rows in sight share is dropped and the rest squeezed.
  const deepest = Math.max(1, ...shown.map((row) => row.depth));
  const base = deepest * INDENT > MAX_INDENT ? Math.min(...shown.map((row) => row.depth)) : 0;
  const indent = Math.min(INDENT, Math.floor(MAX_INDENT / (deepest - base || 1)) || 1);

  return (
    <div
      id="calls"
      class="scroll"
      ref={list.ref}
      role="tree"
      aria-label="Call tree"
      aria-activedescendant={`call-${selected}`}
      tabIndex={0}
    >
      <div class="rows" style={{ ...list.size, "--indent": `${indent}px` }}>
        {shown.map(({ index, id, depth }) => {
          const row = shape.rows.get(id);
          const children = shape.childrenOf(id).length;
          const isOpen = folds.isOpen(id, depth);
          return (
            // biome-ignore lint/a11y/useFocusableInteractive lint/a11y/useKeyWithClickEvents: the tree holds the focus and the keys
            <div
              key={id}
              id={`call-${id}`}
              role="treeitem"
              aria-level={depth + 1}
              aria-selected={id === selected}
              aria-expanded={children ? isOpen : undefined}
              class={classes("row", row?.status, matches.has(id) && "match")}
              style={list.place(index)}
              onClick={(event) => {
                select(id);
                if ((event.target as Element).closest(".twisty")) folds.set([id], !isOpen);
              }}
              onDblClick={() => folds.set([id], !isOpen)}
            >
              <span class="guides" style={{ width: `${(depth - base) * indent}px` }} />
              <span class="twisty">{children > 0 && <Icon name="chevron" />}</span>
              {row && (
                <>
                  <Glyph row={row} />
                  <span class="name" title={row.name}>
                    {row.name}
                  </span>
                  {children > 0 && !isOpen && (
                    <span
                      class={classes("tag", aboveErrors.has(id) && "error")}
                      title={aboveErrors.has(id) ? "There is an error inside" : "Calls inside"}
                    >
                      {count(children)}
                    </span>
                  )}
                  <Flow row={row} />
                  <Served row={row} />
                  <span class="time">{elapsed(row)}</span>
                  <Bar row={row} span={span} />
                </>
              )}
            </div>
          );
        })}
      </div>
    </div>
  );
}

export function Flow({ row }: { row: CallRow }) {
  // A prompt is cut at its start, because prompts start alike.
  const tail = ["prompt", "messages"].includes(Object.keys(row.cells)[0] ?? "");
  return (
    <span class="flow">
      <span class={classes("input", tail && "tail")} title={row.input}>
        <bdi>{row.input}</bdi>
      </span>
      <span class="arrow">→</span>
      <span class={`outcome ${row.status}`} title={row.output}>
        {row.output || row.status}
      </span>
      {row.warning && (
        <span class="glyph warning" title={row.warning}>
          <Icon name="warning" />
        </span>
      )}
    </span>
  );
}

/** When the call ran, within the run: bars that overlap ran in parallel. */
function Bar({ row, span: [start, end] }: { row: CallRow; span: readonly [number, number] }) {
  const at = (time: number) => Math.max(0, Math.min(1, (time - start) / (end - start || 1))) * 100;
  const [left, right] = [at(row.started), at(row.ended ?? end)];
  return (
    <span class="track">
      <span
        class={classes("bar", row.status, row.kind && "effect", row.served && "served")}
        style={{ left: `${left}%`, width: `${right - left}%` }}
      />
    </span>
  );
}
