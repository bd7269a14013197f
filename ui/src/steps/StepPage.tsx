// One step, across all runs.
import { get } from "../api/http";
import type { StepDetail, StepRow } from "../api/schema";
import { LabelTag } from "../labels/LabelBar";
import { runLink, stepLink, useAddress } from "../lib/address";
import { count, duration, elapsed, fullMoment, moment, percent, plural } from "../lib/format";
import { useLoad, useTitle } from "../lib/load";
import { filter, ListSearch, Pager, Select, Tabs, useListQuery, useTab } from "../parts/Controls";
import { Empty, Failed } from "../parts/Empty";
import { range, Stat } from "../parts/Figures";
import { Icon } from "../parts/Icon";
import { Served } from "../parts/Status";
import { type Column, Table, useOrder } from "../parts/Table";

export function StepPage({ name }: { name: string }) {
  const part = useAddress().query.get("part") ?? "";
  const show = useTab(["all", "unlabelled", "wrong", "failed"]);
  const order = useOrder("-started", ["started", "seconds", "tokens", "confidence"]);
  const inputs = { name, part, show, ...order, ...useListQuery() };
  const { data, error, stale } = useLoad(() => get("/api/steps/{name}/calls", inputs), [inputs]);
  // The totals take a pass over every call, so they wait for the first rows.
  const totals = useLoad(() => data && get("/api/steps/{name}", { name }), [!data]);
  const step = totals.data;
  useTitle(name);
  if (totals.error && !step) return <Failed title="This step is not here" error={totals.error} />;
  return (
    <main class="page">
      <Heading name={name} step={step} part={part} />
      <div class="toolbar">
        <Tabs
          shown={show}
          tabs={[
            ["all", "All"],
            ["unlabelled", "Unlabelled"],
            ["wrong", "Wrong"],
            !!step?.errors && ["failed", "Failed"],
          ]}
        />
        <ListSearch label="Search inputs and results" />
        {!!step?.parts.length && (
          <Select
            label="Part"
            none={`All ${step.parts.length} parts`}
            value={part}
            options={step.parts.map(({ id, calls }) => [id, `${id} × ${count(calls)}`])}
            onChange={filter("part")}
          />
        )}
        <span class="spacer" />
        <Pager total={data?.total} />
      </div>
      {!data && <Failed title="Its calls cannot be read" error={error} />}
      {data?.rows.length === 0 && <Empty title="No call matches" />}
      {!!data?.rows.length && (
        <Table
          label="Calls"
          columns={columns(data.rows)}
          rows={data.rows}
          keyOf={(row) => `${row.run} ${row.call.id}`}
          link={(row) => runLink(row.run, row.call.id)}
          order={order}
          content={stale ? undefined : JSON.stringify(inputs)}
        />
      )}
    </main>
  );
}

function Heading({ name, step, part }: { name: string; step?: StepDetail; part: string }) {
  const chosen = step?.parts.find((each) => each.id === part) ?? step;
  return (
    <header class="heading with-stats">
      <div>
        <h1>
          <span class="mono">{name}</span>
          <a
            class="button primary"
            href={`${stepLink(name)}/label${part && `?part=${encodeURIComponent(part)}`}`}
          >
            <Icon name="label" /> Label its calls
          </a>
        </h1>
        <div class="facts">
          {step && <span>A step in {plural(step.runs, "run")}</span>}
          {step && <span>{plural(step.labels, "label")}</span>}
        </div>
      </div>
      {chosen && (
        <dl class="stats">
          {chosen.accuracy && (
            <Stat
              title="Right, by its labels"
              value={percent(chosen.accuracy.mean, 0)}
              note={range(chosen.accuracy)}
              tone="lead"
            />
          )}
          <Stat title="Calls" value={count(chosen.calls)} />
          {chosen.seconds != null && <Stat title="Time a call" value={duration(chosen.seconds)} />}
          {chosen.tokens != null && (
            <Stat title="Tokens a call" value={count(Math.round(chosen.tokens))} />
          )}
        </dl>
      )}
    </header>
  );
}

const columns = (rows: StepRow[]): (Column<StepRow> | false)[] => [
  {
    title: "Question",
    width: 220,
    grow: 3,
    text: (row) => row.question,
    cell: (row) => <a href={runLink(row.run, row.call.id)}>{row.question || row.run}</a>,
  },
  rows.filter((row) => !row.call.input.includes(row.question)).length > rows.length / 4 && {
    class: rows[0]?.call.cells.prompt ? "tail" : undefined,
    title: "Input",
    width: 180,
    grow: 2,
    text: (row) => row.call.input,
  },
  {
    title: "Result",
    width: 200,
    grow: 3,
    text: (row) => row.call.output,
    cell: ({ call }) => <span class={`outcome ${call.status}`}>{call.output || call.status}</span>,
  },
  rows.some((row) => row.confidence != null) && {
    title: "Sure",
    sort: "confidence",
    width: 66,
    class: "number",
    cell: (row) => row.confidence != null && percent(row.confidence, 0),
  },
  { title: "Label", width: 110, grow: 1, cell: (row) => <LabelTag label={row.label} /> },
  {
    title: "Tokens",
    sort: "tokens",
    width: 74,
    class: "number",
    cell: ({ call }) => call.tokens != null && count(call.tokens),
  },
  {
    title: "Time",
    sort: "seconds",
    width: 76,
    class: "number",
    cell: ({ call }) => (call.served ? <Served row={call} /> : elapsed(call)),
  },
  {
    title: "Started",
    sort: "started",
    width: 100,
    class: "number",
    text: ({ call }) => fullMoment(call.started),
    cell: ({ call }) => moment(call.started),
  },
];
