// biome-ignore-all lint/a11y: a virtual grid is made of divs, and holds the focus and keys itself
import { useLayoutEffect, useMemo } from "preact/hooks";
import { traces } from "../api/traces";
import { setQuery, useAddress } from "../lib/address";
import { count, elapsed } from "../lib/format";
import { useKeys } from "../lib/keys";
import { useLoad } from "../lib/load";
import { listKeys, useVirtual } from "../lib/virtual";
import { Glyph } from "../parts/Status";
import { useRows } from "./outline";
import type { ListProps } from "./Tree";

/** Every call of one function, with a column for each argument. */
export function FunctionTable({
  run,
  shape,
  selected,
  select,
  name,
}: ListProps & { name: string }) {
  const order = useAddress().query.get("sort") ?? "id";
  const [descending, sort] = [order.startsWith("-"), order.replace(/^-/, "")];
  const { data } = useLoad(
    () => traces.table(run.id, name, { sort, descending }),
    [order],
    run.status === "running",
  );
  const { ids = [], columns = [] } = data ?? {};
  const list = useVirtual(ids.length);
  const shown = list.indexes.map((index) => ids[index] as number);
  useRows(run, shape, shown);
  const at = useMemo(() => ids.indexOf(selected), [data, selected]);
  useLayoutEffect(() => list.reveal(at), [selected, !data]);
  useLayoutEffect(() => {
    if (at < 0 && ids[0]) select(ids[0]);
  }, [ids.length > 0]);
  useKeys(listKeys(at, ids.length, list.page, (index) => select(ids[index] as number)));

  // A column is as wide as its text in the first rows, and keeps that width while scrolling.
  const first = shown.flatMap((id) => shape.rows.get(id) ?? []);
  const widths = useMemo(() => {
    const share = (texts: string[]) =>
      `minmax(0, ${Math.min(40, Math.max(...texts.map((text) => text.length + 4)))}fr)`;
    return [
      ...columns.map((column) => share([column, ...first.map((row) => row.cells[column] ?? "")])),
      share(["Result", ...first.map((row) => row.output)]),
    ].join(" ");
  }, [columns.join(), first.length > 0]);

  const header = (key: string, text: string, kind = "") => (
    <span
      key={key}
      role="columnheader"
      class={kind}
      aria-sort={key === sort ? (descending ? "descending" : "ascending") : undefined}
    >
      <button type="button" onClick={() => setQuery({ sort: order === key ? `-${key}` : key })}>
        {text}
      </button>
    </span>
  );
  return (
    <div
      id="calls"
      class="grid"
      role="grid"
      aria-label={`Calls of ${name}`}
      aria-activedescendant={`call-${selected}`}
      tabIndex={0}
      style={{ "--columns": `78px ${widths} 72px 72px` }}
    >
      <div class="head" role="row">
        {header("id", "Call")}
        {columns.map((column) => header(`args.${column}`, column))}
        {header("result", "Result")}
        {header("tokens", "Tokens", "number")}
        {header("duration", "Time", "number")}
      </div>
      <div class="scroll" ref={list.ref}>
        <div class="rows" style={list.size}>
          {list.indexes.map((index) => {
            const row = shape.rows.get(ids[index] as number);
            return (
              row && (
                <div
                  key={row.id}
                  id={`call-${row.id}`}
                  role="row"
                  class={`row ${row.status}`}
                  aria-selected={row.id === selected}
                  style={list.place(index)}
                  onClick={() => select(row.id)}
                >
                  <span role="gridcell" class="id">
                    <Glyph row={row} />
                    {row.id}
                  </span>
                  {columns.map((column) => (
                    <span
                      key={column}
                      role="gridcell"
                      class={column === "prompt" ? "tail" : ""}
                      title={row.cells[column]}
                    >
                      <bdi>{row.cells[column]}</bdi>
                    </span>
                  ))}
                  <span role="gridcell" class={`outcome ${row.status}`} title={row.output}>
                    {row.output || row.status}
                  </span>
                  <span role="gridcell" class="number">
                    {row.tokens != null && count(row.tokens)}
                  </span>
                  <span role="gridcell" class="number">
                    {elapsed(row)}
                  </span>
                </div>
              )
            );
          })}
        </div>
      </div>
    </div>
  );
}
