import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { RunDetail } from "../api/schema";
import { traces } from "../api/traces";
import { CallPane } from "../call/CallPane";
import { go, setQuery, useAddress } from "../lib/address";
import { count, plural } from "../lib/format";
import { useKeys } from "../lib/keys";
import { useLoad, useSettled, useTitle } from "../lib/load";
import { useMarks } from "../lib/search";
import { SearchBox, Select } from "../parts/Controls";
import { Failed } from "../parts/Empty";
import { Icon, IconButton } from "../parts/Icon";
import { Split } from "../parts/Split";
import { FunctionTable } from "./FunctionTable";
import { useFolds } from "./folds";
import { useShape } from "./outline";
import { RunHeader } from "./RunHeader";
import { Tree } from "./Tree";

export function RunPage({ reference }: { reference: string }) {
  // `last` and a prefix are resolved once, so that a newer run never takes this one's place.
  const id = useRef(reference);
  const { data: run, error } = useLoad(() => traces.run(id.current), []);
  if (run) id.current = run.id;
  // A fork started from this page is watched while it runs, and then compared with its origin.
  const compare =
    useAddress().query.has("compare") &&
    run?.origin &&
    run.status !== "running" &&
    run.status !== "cancelled";
  useLayoutEffect(() => {
    if (compare) go(`/diff/${run.origin}/${run.id}`, "replaceState");
  }, [compare]);
  useTitle(run && `${run.name}: ${run.input}`);
  return run ? <Run run={run} /> : <Failed title="This run is not here" error={error} />;
}

function Run({ run }: { run: RunDetail }) {
  const { query } = useAddress();
  const [selected, table] = [
    Math.max(1, Math.floor(Number(query.get("call"))) || 1),
    query.get("table") ?? "",
  ];
  const select = (call: number) => setQuery({ call });
  const shape = useShape(run);
  const folds = useFolds(shape, run.calls);
  const [live, whole] = [run.status === "running", shape.seq !== undefined];

  /** Ask for something that takes a pass over the whole run, once its first rows are drawn. */
  const useScan = <T,>(load: () => Promise<T> | undefined, ...inputs: unknown[]) =>
    useLoad(() => (whole ? load() : undefined), [whole, ...inputs], live).data;
  const useInOrder = (ids?: number[]) => useMemo(() => shape.inOrder(ids ?? []), [ids, shape.size]);

  const errors = useInOrder(useScan(() => traces.errors(run.id)));
  const functions = useScan(() => traces.functions(run.id)) ?? [];
  const text = query.get("q") ?? "";
  const q = useSettled(text.trim());
  const found = useScan(async () => ({ q, ids: q ? await traces.search(run.id, q) : [] }), q);
  const matches = useInOrder(found?.ids);
  useMarks(found?.q ?? "", "#calls, #call");

  /** Select the one of `ids` that comes after, or before, the selected call in the tree. */
  const step = (ids: number[], by: number) => {
    const order = ids.includes(selected) ? ids : shape.inOrder([...ids, selected]);
    const call = order.at((order.indexOf(selected) + by) % order.length);
    if (ids.length) setQuery({ call, table: undefined });
  };
  // A table holds only the matches, so there the next match is the next row.
  const nextMatch = (by: number) =>
    table
      ? dispatchEvent(new KeyboardEvent("keydown", { key: by > 0 ? "j" : "k" }))
      : step(matches, by);
  const setTable = (name?: string) => setQuery({ table: name, sort: undefined }, true);
  const collapse = () => {
    folds.setAll(false);
    select(shape.ancestors(selected).at(-2) ?? selected);
  };

  useLayoutEffect(() => {
    if (!folds.ids.includes(selected)) folds.set(shape.ancestors(selected), true);
  }, [selected, shape.has(selected), whole]);
  useLayoutEffect(() => {
    if (!table && matches[0] && !matches.includes(selected)) select(matches[0]);
  }, [found?.q]);
  useKeys({
    "+ = *": () => folds.setAll(true),
    "-": collapse,
    e: () => step(errors, 1),
    E: () => step(errors, -1),
    n: () => nextMatch(1),
    N: () => nextMatch(-1),
    t: () => setTable(table ? undefined : shape.rows.get(selected)?.name),
    Enter: () => document.getElementById("call")?.focus(),
    Escape: () => document.getElementById("calls")?.focus(),
  });

  const shared = { run, shape, selected, select };
  const position = matches.indexOf(selected) + 1;
  return (
    <main class="page">
      <RunHeader run={run} />
      <Split>
        <section class="calls" aria-label="Calls">
          <div class="toolbar">
            <SearchBox
              label="Search this run"
              value={text}
              onInput={(q) => setQuery({ q })}
              onEnter={(backwards) => nextMatch(backwards ? -1 : 1)}
            >
              {found?.q && (
                <output>
                  {position ? `${count(position)} of ` : ""}
                  {count(matches.length)}
                  {position ? "" : " found"}
                </output>
              )}
            </SearchBox>
            <span class="spacer" />
            {errors.length > 0 && (
              <button
                type="button"
                class="danger"
                title="Next error (e)"
                onClick={() => step(errors, 1)}
              >
                {plural(errors.length, "error")}
                <Icon name="chevron" />
              </button>
            )}
            <Select
              label="Every call of one function"
              none="Call tree"
              value={table}
              options={functions.map(({ name, calls }) => [name, `${name} × ${count(calls)}`])}
              onChange={setTable}
            />
            <IconButton
              icon="expand"
              label="Expand all"
              disabled={!!table}
              onClick={() => folds.setAll(true)}
            />
            <IconButton
              icon="collapse"
              label="Collapse all"
              disabled={!!table}
              onClick={collapse}
            />
          </div>
          {table ? (
            <FunctionTable
              key={table}
              name={table}
              matches={found?.q ? matches : undefined}
              {...shared}
            />
          ) : (
            <Tree folds={folds} matches={matches} errors={errors} {...shared} />
          )}
        </section>
        <CallPane run={run} id={selected} showTable={setTable} />
      </Split>
    </main>
  );
}
