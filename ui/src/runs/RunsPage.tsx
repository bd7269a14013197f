import { get } from "../api/http";
import type { RunSummary } from "../api/schema";
import { AskForm } from "../ask/AskForm";
import { runLink, useAddress } from "../lib/address";
import { count, elapsed, fullMoment, moment } from "../lib/format";
import { useLoad, useNow, useTitle } from "../lib/load";
import { filter, ListSearch, Pager, Select, useListQuery } from "../parts/Controls";
import { Empty, Failed } from "../parts/Empty";
import { Outcome, STATUSES, Status } from "../parts/Status";
import { type Column, Table, useOrder } from "../parts/Table";

const SORTS = ["started", "name", "status", "duration", "calls", "tokens"] as const;

export function RunsPage() {
  const { query } = useAddress();
  const [name, conversation] = [query.get("name"), query.get("conversation")];
  const status = STATUSES.find((each) => each === query.get("status"));
  const order = useOrder("-started", SORTS);
  const inputs = { ...useListQuery(), ...order, name, status, conversation };
  const { data, error, stale } = useLoad(() => get("/api/runs", inputs), [inputs]);
  const names = useLoad(() => data && get("/api/recipes"), [data?.runs[0]?.id, !data], false).data;
  useTitle("Runs");
  useNow(!!data?.runs.some((run) => run.status === "running"));

  if (data?.empty) return <FirstRun />;
  return (
    <main class="page">
      <div class="toolbar">
        <ListSearch label="Search questions and answers" />
        <Select
          label="Recipe"
          none="All recipes"
          value={name ?? ""}
          options={names ?? (name ? [name] : [])}
          onChange={filter("name")}
        />
        <Select
          label="Status"
          none="Any status"
          value={status ?? ""}
          options={STATUSES}
          onChange={filter("status")}
        />
        {conversation && (
          <button type="button" onClick={() => filter("conversation")("")}>
            One conversation ×
          </button>
        )}
        <span class="spacer" />
        <Pager total={data?.total} />
      </div>
      {!data && <Failed title="The runs cannot be read" error={error} />}
      {data?.runs.length === 0 && <Empty title="No run matches" home />}
      {!!data?.runs.length && (
        <Table
          label="Runs"
          columns={COLUMNS}
          rows={data.runs}
          keyOf={(run) => run.id}
          link={(run) => runLink(run.id)}
          order={order}
          content={stale ? undefined : JSON.stringify(inputs)}
        />
      )}
    </main>
  );
}

const COLUMNS: Column<RunSummary>[] = [
  { title: "Status", width: 92, sort: "status", cell: (run) => <Status status={run.status} /> },
  {
    title: "Recipe",
    width: 150,
    sort: "name",
    text: (run) => [run.name, run.change].filter(Boolean).join(": "),
    cell: (run) => (
      <>
        <a class="name" href={runLink(run.id)}>
          {run.name}
        </a>
        {run.origin && <span class="tag">{run.forked ? "fork" : "replay"}</span>}
        {run.imported && <span class="tag">imported</span>}
      </>
    ),
  },
  {
    title: "Question",
    width: 250,
    grow: 4,
    text: (run) => run.input,
    cell: (run) => (
      <>
        <bdi>{run.input}</bdi> <small>{run.change}</small>
      </>
    ),
  },
  {
    title: "Answer",
    width: 200,
    grow: 3,
    text: (run) => run.output,
    cell: (run) => <Outcome run={run} />,
  },
  {
    title: "Started",
    width: 100,
    sort: "started",
    class: "number",
    text: (run) => fullMoment(run.started),
    cell: (run) => moment(run.started),
  },
  { title: "Time", width: 70, sort: "duration", class: "number", cell: elapsed },
  { title: "Calls", width: 66, sort: "calls", class: "number", cell: (run) => count(run.calls) },
  {
    title: "Tokens",
    width: 74,
    sort: "tokens",
    class: "number",
    cell: (run) => count(run.input_tokens + run.output_tokens),
  },
];

function FirstRun() {
  return (
    <main class="scroll">
      <div class="sheet">
        <h1>No runs yet</h1>
        <p>
          Ask a question here, or in a terminal with <code>ice ask</code>, and watch it being
          answered. If your runs are in another folder, name it:{" "}
          <code>ice view --traces FOLDER</code>
        </p>
        <AskForm />
      </div>
    </main>
  );
}
