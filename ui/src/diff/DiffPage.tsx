import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { get } from "../api/http";
import type { CallPair, CallRow, Diff, RunDetail, RunSummary } from "../api/schema";
import { traces } from "../api/traces";
import { CallPane } from "../call/CallPane";
import { Note } from "../call/Cards";
import { Accept } from "../labels/LabelBar";
import { runLink, setQuery, useAddress } from "../lib/address";
import { classes, count, elapsed, plural } from "../lib/format";
import { useKeys } from "../lib/keys";
import { useLoad, useTitle } from "../lib/load";
import { listKeys, useVirtual } from "../lib/virtual";
import { Failed } from "../parts/Empty";
import { Icon } from "../parts/Icon";
import { Split } from "../parts/Split";
import { Glyph, Score, Served, Status, tone } from "../parts/Status";
import { Shape, useRows } from "../run/outline";
import { RowLink } from "../run/RunHeader";
import { Changes, Edits } from "./Changes";

const SIGNS = { same: "", changed: "~", added: "+", removed: "−" };

export function DiffPage(props: { left: string; right: string }) {
  const ids = useRef([props.left, props.right]);
  const runs = useLoad(() => Promise.all(ids.current.map(traces.run)), []);
  const [left, right] = runs.data ?? [];
  if (left && right) ids.current = [left.id, right.id];
  const load = () =>
    left && right && get("/api/diff/{left}/{right}", { left: left.id, right: right.id });
  const live = [left?.status, right?.status].includes("running");
  const { data, error } = useLoad(load, ids.current.concat(String(!left)), live);
  useTitle("Diff");
  return data && left && right ? (
    <Runs diff={data} left={left} right={right} />
  ) : (
    <Failed title="These runs cannot be compared" error={runs.error ?? error} />
  );
}

function Runs({ diff, left, right }: { diff: Diff; left: RunDetail; right: RunDetail }) {
  const { pairs } = diff;
  const first = diff.first ?? 0;
  const asked = Number(useAddress().query.get("pair") ?? first);
  const at = pairs[asked] ? asked : first;
  const select = (pair: number) => setQuery({ pair });
  const list = useVirtual(pairs.length);
  const [shapes] = useState({ left: new Shape(), right: new Shape() });
  const inSight = (side: "left" | "right") => list.indexes.flatMap((i) => pairs[i]?.[side] ?? []);
  useRows(left, shapes.left, inSight("left"));
  useRows(right, shapes.right, inSight("right"));
  useLayoutEffect(() => list.reveal(at), [at]);

  const differing = pairs.flatMap((pair, index) => (pair.state === "same" ? [] : [index]));
  const next = () => select(differing.find((index) => index > at) ?? differing[0] ?? at);
  useKeys({
    ...listKeys(at, pairs.length, list.page, select),
    "n e": next,
    "N E": () => select(differing.findLast((index) => index < at) ?? differing.at(-1) ?? at),
    Enter: () => document.getElementById("call")?.focus(),
    Escape: () => document.getElementById("calls")?.focus(),
  });

  const kind = (run: RunDetail) => (run.forked ? "Fork" : run.origin ? "Replay" : "Original");
  const related = right.origin === left.id || left.origin === right.id;
  const titles: [string, string] = !related
    ? ["First", "Second"]
    : kind(left) === kind(right)
      ? [`First ${kind(left).toLowerCase()}`, `Second ${kind(right).toLowerCase()}`]
      : [kind(left), kind(right)];
  const pair = pairs[at];
  const judged = right.verdict ? right : left;
  return (
    <main class={classes("page", `left-${tone(left)}`, `right-${tone(right)}`)}>
      <header class="heading">
        <h1>
          <span title={left.input}>{left.input || left.name}</span>
        </h1>
        <div class="facts">
          {judged.verdict?.expected && (
            <span title={judged.verdict.expected}>
              expected <b>{judged.verdict.expected}</b>
            </span>
          )}
          <RowLink run={judged} />
          <span class="spacer" />
          {right.forked && (
            <Accept forks={[right.id]} title="Accept the fork's change as a label" />
          )}
        </div>
        <div class="sides">
          <Side title={titles[0]} run={left} />
          <Side title={titles[1]} run={right} input={right.input !== left.input} />
        </div>
        {diff.notes.map((note) => (
          <Note key={note} warning text={note} />
        ))}
        <Edits edits={diff.edits} />
      </header>
      <Split>
        <section class="calls diff" aria-label="Calls">
          <div class="toolbar">
            {diff.first === null ? (
              <span>The runs are the same.</span>
            ) : (
              <>
                <span>They first part at</span>
                <button type="button" class="name" onClick={() => select(first)}>
                  {pairs[first]?.name}
                </button>
                <span class="spacer" />
                {diff.omitted > 0 && `${count(diff.omitted)} more are left to ice diff`}
                <button type="button" title="Next difference (n)" onClick={next}>
                  {plural(differing.length, "difference")}
                  <Icon name="chevron" />
                </button>
              </>
            )}
          </div>
          <div class="columns">
            <span>Call</span>
            <span>{titles[0]}</span>
            <span>{titles[1]}</span>
          </div>
          <div
            id="calls"
            class="scroll"
            ref={list.ref}
            role="tree"
            aria-label="Both call trees"
            aria-activedescendant={`pair-${at}`}
            tabIndex={0}
          >
            <div class="rows" style={{ ...list.size, "--indent": "14px" }}>
              {list.indexes.map((index) => {
                const { depth, name, state, ...ids } = pairs[index] as CallPair;
                const old = shapes.left.rows.get(ids.left ?? 0);
                const now = shapes.right.rows.get(ids.right ?? 0);
                const either = now ?? old;
                return (
                  // biome-ignore lint/a11y/useFocusableInteractive lint/a11y/useKeyWithClickEvents: the tree holds the focus and the keys
                  <div
                    key={index}
                    id={`pair-${index}`}
                    role="treeitem"
                    aria-level={depth + 1}
                    aria-selected={index === at}
                    class={classes("row", state, onlyInput(pairs[index]) && "only-input")}
                    style={list.place(index)}
                    onClick={() => select(index)}
                  >
                    <span>
                      <span class="sign" title={state}>
                        {SIGNS[state]}
                      </span>
                      <span class="guides" style={{ width: `${Math.min(depth, 8) * 14}px` }} />
                      {either && <Glyph row={either} />}
                      <span class="name" title={name}>
                        {name}
                      </span>
                    </span>
                    <Outcome row={old} />
                    <Outcome row={now} />
                  </div>
                );
              })}
            </div>
          </div>
        </section>
        {pair?.state === "changed" ? (
          <Changes
            key={at}
            runs={[left, right]}
            pair={pair}
            first={at === diff.first}
            titles={titles}
          />
        ) : (
          <CallPane key={at} run={pair?.right ? right : left} id={pair?.right ?? pair?.left ?? 1} />
        )}
      </Split>
    </main>
  );
}

const onlyInput = (pair?: CallPair) =>
  pair?.state === "changed" && !pair.shifts.length && pair.changes.every((change) => change.name);

function Side({ title, run, input }: { title: string; run: RunSummary; input?: boolean }) {
  return (
    <a class="side" href={runLink(run.id)}>
      <span class="facts">
        <b>{title}</b>
        <Score score={run.verdict?.score} words />
        {(run.verdict?.score == null || run.status !== "ok") && <Status status={run.status} />}
        <span class="name" title={run.change}>
          {run.change || run.name}
        </span>
        <span>{elapsed(run)}</span>
        <span>{plural(run.calls, "call")}</span>
        <span>{plural(run.input_tokens + run.output_tokens, "token")}</span>
      </span>
      {input && <span title={run.input}>{run.input}</span>}
      <strong class={classes("outcome", run.status, tone(run))} title={run.output}>
        {run.output || run.status}
      </strong>
    </a>
  );
}

function Outcome({ row }: { row?: CallRow }) {
  return (
    <span>
      {row && (
        <>
          <span class={`outcome ${row.status}`} title={row.output}>
            {row.output || row.status}
          </span>
          <Served row={row} />
        </>
      )}
    </span>
  );
}
