import { useRef } from "preact/hooks";
import { get } from "../api/http";
import type { Evaluation, ScoredRow } from "../api/schema";
import { runLink, setQuery, useAddress } from "../lib/address";
import { count, duration, percent } from "../lib/format";
import { useLoad, useTitle } from "../lib/load";
import { ListSearch, Pager, Tabs, useListQuery, useTab } from "../parts/Controls";
import { Empty, Failed } from "../parts/Empty";
import { Score } from "../parts/Status";
import { type Column, Table, useOrder } from "../parts/Table";
import { Analysis } from "./Analysis";
import { Blame } from "./Blame";
import { Heading } from "./Heading";
import { Tune } from "./Tune";

const SORTS = [
  "position",
  "input",
  "expected",
  "answer",
  "score",
  "confidence",
  "tokens",
  "seconds",
] as const;

export function EvaluationPage({ reference }: { reference: string }) {
  const id = useRef(reference);
  const { data, error } = useLoad(() => get("/api/evaluations/{id}", { id: id.current }), []);
  const view = useAddress().query.get("view") ?? "rows";
  if (data) id.current = data.id;
  useTitle(data && `${data.name} on ${data.data}`);
  if (!data) return <Failed title="This evaluation is not here" error={error} />;
  const improvable = !!data.score && data.status !== "running";
  return (
    <main class="page">
      <Heading evaluation={data} />
      {data.score && (
        <nav class="views">
          <Tabs
            shown={view}
            tabs={[
              ["rows", "Rows"],
              ["analysis", "Confusion and confidence"],
              improvable && ["improve", "Blame and tune"],
            ]}
            onPick={(view) => setQuery({ view }, true)}
          />
        </nav>
      )}
      {view === "analysis" ? (
        <Analysis evaluation={data} />
      ) : view === "improve" && improvable ? (
        <div class="scroll">
          <div class="cards">
            <Blame evaluation={data} />
            <Tune evaluation={data} />
          </div>
        </div>
      ) : (
        <Rows evaluation={data} />
      )}
    </main>
  );
}

function Rows({ evaluation }: { evaluation: Evaluation }) {
  const { query } = useAddress();
  const show = useTab(["all", "wrong", "failed", "declined"]);
  const order = useOrder("position", SORTS);
  const [step, label, chosen, column] = ["step", "label", "chosen", "column"].map((name) =>
    query.get(name),
  );
  const inputs = {
    id: evaluation.id,
    show,
    step,
    label,
    chosen,
    column,
    ...order,
    ...useListQuery(),
  };
  const { data, error, stale } = useLoad(() => get("/api/evaluations/{id}/rows", inputs), [inputs]);
  const { n, wrong, errors, declined } = evaluation;
  return (
    <>
      <div class="toolbar">
        <Tabs
          shown={show}
          tabs={[
            ["all", "All", n],
            !!evaluation.score && [
              "wrong",
              data?.rows.some(isPartial) ? "Not fully right" : "Wrong",
              wrong,
            ],
            declined > 0 && ["declined", "Declined", declined],
            errors > 0 && ["failed", "Failed", errors],
          ]}
        />
        <ListSearch label="Search the rows" />
        {step && (
          <button
            type="button"
            class="chip"
            title="Show every row"
            onClick={() => setQuery({ step: "", label: "", chosen: "", offset: "" })}
          >
            <span>
              {label}, taken for {chosen}
            </span>
            ×
          </button>
        )}
        <span class="spacer" />
        <Pager total={data?.total} />
      </div>
      {!data && <Failed title="The rows cannot be read" error={error} />}
      {data?.rows.length === 0 && <Empty title={n ? "No row matches" : "No row has ended yet"} />}
      {!!data?.rows.length && (
        <Table
          label="Rows"
          columns={columns(evaluation, data.rows)}
          rows={data.rows}
          keyOf={(row) => row.run}
          link={(row) => runLink(row.run, row.call)}
          order={order}
          content={stale ? undefined : JSON.stringify(inputs)}
        />
      )}
    </>
  );
}

const isPartial = ({ score }: ScoredRow) => !!score && score < 1;

export function Answered({ row }: { row: ScoredRow }) {
  return (
    <>
      <Score score={row.score} />
      <bdi class={row.failed ? "outcome error" : ""}>{row.answer}</bdi>
    </>
  );
}

function columns({ scores }: Evaluation, rows: ScoredRow[]): (Column<ScoredRow> | false)[] {
  const named = (name: string, index: number): Column<ScoredRow> => ({
    title: scores.length > 1 ? name : "Score",
    sort: index ? undefined : "score",
    width: 84,
    cell: (row) =>
      row.judged[name] ? (
        <a href={runLink(row.judged[name])} title="Open the judge's calls">
          <Score score={row.scores[name]} words /> why
        </a>
      ) : (
        <Score score={row.scores[name]} words />
      ),
  });
  return [
    {
      title: "Row",
      sort: "position",
      width: 96,
      text: (row) => row.id,
      cell: (row) => (
        <a class="id" href={runLink(row.run, row.call)}>
          {row.id}
          {row.repeat > 0 && ` · ${row.repeat + 1}`}
        </a>
      ),
    },
    { title: "Question", sort: "input", width: 220, grow: 4, text: (row) => row.input },
    scores.length > 0 && {
      title: "Expected",
      sort: "expected",
      width: 130,
      grow: 2,
      text: (row) => row.expected,
    },
    {
      title: "Answer",
      sort: "answer",
      width: 150,
      grow: 2,
      text: (row) => row.answer,
      cell: (row) => <Answered row={{ ...row, score: null }} />,
    },
    ...scores.map(([name], index) => named(name, index)),
    rows.some((row) => row.confidence != null) && {
      title: "Sure",
      sort: "confidence",
      width: 66,
      class: "number",
      cell: (row) => row.confidence != null && percent(row.confidence, 0),
    },
    {
      title: "Tokens",
      sort: "tokens",
      width: 74,
      class: "number",
      cell: (row) => count(row.tokens),
    },
    {
      title: "Time",
      sort: "seconds",
      width: 70,
      class: "number",
      cell: (row) => duration(row.seconds),
    },
  ];
}
