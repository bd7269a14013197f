import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { CallRow } from "../api/schema";
import { traces } from "../api/traces";
import { count, elapsed } from "../lib/format";
import { useLoad } from "../lib/load";
import { Empty, Failed } from "../parts/Empty";
import { Glyph } from "../parts/Status";
import { type Column, Table, useOrder } from "../parts/Table";
import { useRows } from "./outline";
import type { ListProps } from "./Tree";

const LETTER = 7.2;

/** Every call of one function, with a column for each argument. A search leaves its `matches`. */
export function FunctionTable(props: ListProps & { name: string; matches?: number[] }) {
  const { run, shape, selected, select, name, matches } = props;
  const order = useOrder("id");
  const load = () => traces.table(run.id, name, order);
  const { data, error, stale } = useLoad(load, [order], run.status === "running");
  const ids = useMemo(() => {
    const found = matches && new Set(matches);
    return data?.ids.filter((id) => !found || found.has(id)) ?? [];
  }, [data, matches]);
  const [shown, setShown] = useState<number[]>([]);
  useRows(run, shape, shown);
  useLayoutEffect(() => {
    if (ids[0] && !ids.includes(selected)) select(ids[0]);
  }, [ids.length > 0, matches]);

  // A column is as wide as its text in the first rows, and keeps that width while scrolling.
  const first = shown.flatMap((id) => shape.rows.get(id) ?? []);
  const sample = useMemo(() => first, [first.length > 0]);
  const column = (title: string, sort: string, text: (row: CallRow) => string): Column<number> => {
    const letters = Math.max(title.length + 2, ...sample.map((row) => text(row).length));
    const width = Math.round(Math.min(220, letters * LETTER + 24));
    const kind = title === "prompt" ? "tail" : undefined;
    return { title, sort, width, grow: Math.min(60, letters), class: kind, text: from(text) };
  };
  function from<T>(show: (row: CallRow) => T) {
    return (id: number) => {
      const row = shape.rows.get(id);
      return row && show(row);
    };
  }

  if (!data) return <Failed title="These calls cannot be read" error={error} />;
  if (!data.ids.length) return <Empty title={`This run has no call named ${name}`} />;
  if (!ids.length) return <Empty title={`No call of ${name} matches`} />;
  const columns: Column<number>[] = [
    {
      title: "Call",
      sort: "id",
      width: 84,
      class: "id",
      cell: from((row) => (
        <>
          <Glyph row={row} /> {row.id}
        </>
      )),
    },
    ...data.columns.map((each) => column(each, `args.${each}`, (row) => row.cells[each] ?? "")),
    {
      ...column("Result", "result", (row) => row.output),
      cell: from((row) => <span class={`outcome ${row.status}`}>{row.output || row.status}</span>),
    },
    {
      title: "Tokens",
      sort: "tokens",
      width: 74,
      class: "number",
      cell: from((row) => row.tokens != null && count(row.tokens)),
    },
    { title: "Time", sort: "duration", width: 70, class: "number", cell: from(elapsed) },
  ];
  return (
    <Table
      id="calls"
      label={`Calls of ${name}`}
      columns={columns}
      rows={ids}
      keyOf={(id) => id}
      order={order}
      content={stale ? undefined : JSON.stringify([order, matches?.length])}
      selected={selected}
      onSelect={select}
      onSight={setShown}
    />
  );
}
