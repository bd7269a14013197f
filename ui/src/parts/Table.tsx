// biome-ignore-all lint/a11y: the table holds the focus and the keys for its rows
// The one table. It sorts, scrolls sideways, draws only the rows in sight, and keeps its place.
import type { ComponentChild } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { go, setQuery, useAddress } from "../lib/address";
import { classes } from "../lib/format";
import { useKeys } from "../lib/keys";
import { useKept, useKeptScroll } from "../lib/place";
import { listKeys, useVirtual } from "../lib/virtual";

const ROW = 32;
const HEAD = 30;

export interface Column<Row> {
  title: string;
  /** Its least width, in pixels, and its share of what is left over. */
  width: number;
  grow?: number;
  /** What the address calls it, if it can be sorted. */
  sort?: string;
  class?: string;
  /** Its text, which is also its tooltip; `cell` draws it in another way. */
  text?: (row: Row) => string | undefined;
  cell?: (row: Row) => ComponentChild;
}

/** The order in the address: a column's name, after a minus sign if it descends. */
export function useOrder<Name extends string>(usual: string, names?: readonly Name[]) {
  const asked = useAddress().query.get("sort") ?? usual;
  const order = !names || names.includes(asked.replace(/^-/, "") as Name) ? asked : usual;
  return { sort: order.replace(/^-/, "") as Name, descending: order.startsWith("-") };
}

interface Props<Row> {
  label: string;
  id?: string;
  columns: (Column<Row> | false)[];
  rows: Row[];
  keyOf: (row: Row) => string | number;
  order?: { sort: string; descending: boolean };
  /** Names the filters and the order of these rows; it is undefined while others are awaited. */
  content: string | undefined;
  link?: (row: Row) => string;
  /** For a table whose selection is kept elsewhere. */
  selected?: string | number;
  onSelect?: (row: Row) => void;
  onTick?: (row: Row) => void;
  onSight?: (rows: Row[]) => void;
}

export function Table<Row>(props: Props<Row>) {
  const { label, rows, keyOf, order, link, content } = props;
  const columns = props.columns.filter((column) => !!column);
  const list = useVirtual(rows.length, ROW, HEAD);
  const [own, setOwn] = useKept<string | number | undefined>(`${label} row`, undefined);
  const selected = props.selected ?? own;
  const at = selected === undefined ? -1 : rows.findIndex((row) => keyOf(row) === selected);
  const table = useRef<HTMLTableElement>(null);
  const select = (row: Row) => (props.onSelect ? props.onSelect(row) : setOwn(keyOf(row)));
  const current = rows[at];
  useKeptScroll(list.ref, label, content);
  useLayoutEffect(() => {
    if (props.onSelect) list.reveal(at);
  }, [selected, rows.length > 0]);
  const inSight = list.indexes.map((index) => rows[index] as Row);
  useLayoutEffect(() => props.onSight?.(inSight), [inSight.map(keyOf).join()]);
  useKeys({
    ...listKeys(at, rows.length, list.page, (index) => {
      select(rows[index] as Row);
      list.reveal(index);
      table.current?.focus({ preventScroll: true }); // Or Enter would press the last button again.
    }),
    ...(link && { Enter: () => (current ?? rows[0]) && go(link((current ?? rows[0]) as Row)) }),
    ...(props.onTick && { x: () => current && props.onTick?.(current) }),
  });

  function click(event: MouseEvent, row: Row) {
    select(row);
    const hasOwnUse = (event.target as Element).closest("a, label, button");
    if (link && !hasOwnUse && getSelection()?.isCollapsed) go(link(row));
  }
  const style = {
    "--columns": columns
      .map(({ width, grow }) => (grow ? `minmax(${width}px, ${grow}fr)` : `${width}px`))
      .join(" "),
    minWidth: `${columns.reduce((sum, column) => sum + column.width, 16)}px`,
  };
  return (
    <div class={classes("scroll", content === undefined && "waiting")} ref={list.ref}>
      <table
        id={props.id}
        class="list"
        role="grid"
        aria-label={label}
        aria-rowcount={rows.length + 1}
        tabIndex={0}
        style={style}
        ref={table}
      >
        <thead>
          <tr role="row">
            {columns.map((column, index) => (
              <Header key={index} column={column} order={order} />
            ))}
          </tr>
        </thead>
        <tbody style={list.size}>
          {inSight.map((row, index) => (
            <tr
              key={keyOf(row)}
              id={props.id && `call-${keyOf(row)}`}
              role="row"
              aria-selected={keyOf(row) === selected}
              style={list.place(list.indexes[index] as number)}
              onClick={(event) => click(event, row)}
            >
              {columns.map(({ text, cell, class: kind }, place) => (
                <td key={place} role="gridcell" class={kind} title={text?.(row)}>
                  {cell ? cell(row) : <bdi>{text?.(row)}</bdi>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Header<Row>({ column, order }: { column: Column<Row>; order: Props<Row>["order"] }) {
  const { title, sort } = column;
  const isSorted = !!sort && order?.sort === sort;
  const next = isSorted && !order.descending ? `-${sort}` : sort;
  return (
    <th
      role="columnheader"
      class={column.class === "number" ? "number" : undefined}
      title={title}
      aria-sort={isSorted ? (order.descending ? "descending" : "ascending") : undefined}
    >
      {sort ? (
        <button type="button" onClick={() => setQuery({ sort: next, offset: undefined })}>
          {title}
        </button>
      ) : (
        title
      )}
    </th>
  );
}
