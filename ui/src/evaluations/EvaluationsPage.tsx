import { get } from "../api/http";
import type { Evaluation } from "../api/schema";
import { go, setQuery, useAddress } from "../lib/address";
import { count, duration, fullMoment, modelName, moment, percent } from "../lib/format";
import { useLoad, useTitle } from "../lib/load";
import { filter, ListSearch, Pager, Select, useListQuery } from "../parts/Controls";
import { Empty, Failed } from "../parts/Empty";
import { range, Whisker } from "../parts/Figures";
import { Status } from "../parts/Status";
import { type Column, Table, useOrder } from "../parts/Table";
import { rowsDone } from "./Heading";
import { Plot } from "./Plot";

const SORTS = [
  "started",
  "name",
  "data",
  "model",
  "score",
  "n",
  "tokens_per_row",
  "seconds",
] as const;

export function EvaluationsPage() {
  const { query } = useAddress();
  const order = useOrder("-started", SORTS);
  const inputs = { ...useListQuery(), ...order, data: query.get("data") ?? "" };
  const { data, error, stale } = useLoad(() => get("/api/evaluations", inputs), [inputs]);
  useTitle("Evaluations");

  // Each tick is its time and its id, so that the older comes first whatever page it is on.
  const ticked = query.get("ticked")?.split(",") ?? [];
  const mark = ({ started, id }: Evaluation) => `${Math.round(started * 1000)}-${id}`;
  function tick(each: Evaluation) {
    const others = ticked.filter((other) => other !== mark(each));
    setQuery({
      ticked: (others.length < ticked.length ? others : [...others, mark(each)]).slice(-2).join(),
    });
  }
  const compare = () =>
    go(
      `/evaluations/${ticked
        .toSorted()
        .map((each) => each.split("-")[1])
        .join("/")}`,
    );

  if (!data) return <Failed title="The evaluations cannot be read" error={error} />;
  if (!data.data_sets.length) {
    return (
      <Empty title="No evaluations yet">
        <p>Score a recipe on a file of questions and answers, and watch it here.</p>
        <pre>ice eval dispatch questions.csv</pre>
      </Empty>
    );
  }
  const box: Column<Evaluation> = {
    title: "",
    width: 30,
    cell: (each) => (
      <label>
        <input
          type="checkbox"
          aria-label={`Compare ${each.name} ${each.id}`}
          checked={ticked.includes(mark(each))}
          onChange={() => tick(each)}
        />
      </label>
    ),
  };
  return (
    <main class="page">
      <div class="toolbar">
        <ListSearch label="Search names and arguments" />
        <Select
          label="Data set"
          none="All data sets"
          value={inputs.data}
          options={data.data_sets.filter(Boolean)}
          onChange={filter("data")}
        />
        <button
          type="button"
          class={ticked.length === 2 ? "primary" : ""}
          disabled={ticked.length < 2}
          onClick={compare}
        >
          Compare
        </button>
        {ticked.length < 2 && <span class="facts">Tick two</span>}
        <span class="spacer" />
        <Pager total={data.total} />
      </div>
      <Plot evaluations={data.evaluations} />
      {!data.evaluations.length && <Empty title="No evaluation matches" />}
      {data.evaluations.length > 0 && (
        <Table
          label="Evaluations"
          columns={[box, ...COLUMNS]}
          rows={data.evaluations}
          keyOf={(each) => each.id}
          link={(each) => `/evaluations/${each.id}`}
          order={order}
          content={stale ? undefined : JSON.stringify(inputs)}
          onTick={tick}
        />
      )}
    </main>
  );
}

const COLUMNS: Column<Evaluation>[] = [
  {
    title: "Name",
    sort: "name",
    width: 130,
    grow: 2,
    text: (each) => [each.name, ...each.arguments].join(", "),
    cell: (each) => (
      <>
        <a class="name" href={`/evaluations/${each.id}`}>
          {each.name}
        </a>{" "}
        {each.status === "ok" ? (
          <small>{each.arguments.join(", ")}</small>
        ) : (
          <Status status={each.status} />
        )}
      </>
    ),
  },
  { title: "Data", sort: "data", width: 116, grow: 1, text: (each) => each.data },
  {
    title: "Model",
    sort: "model",
    width: 130,
    grow: 2,
    text: (each) => each.model,
    cell: (each) => modelName(each.model),
  },
  {
    title: "Score",
    sort: "score",
    width: 70,
    class: "number",
    cell: ({ score }) => score && <b>{percent(score.mean)}</b>,
  },
  {
    title: "95% interval",
    width: 100,
    text: ({ score }) => (score ? range(score) : undefined),
    cell: ({ score }) => score && <Whisker score={score} />,
  },
  { title: "Scorer", width: 72, text: (each) => each.scorer ?? "" },
  {
    title: "What changed",
    width: 150,
    grow: 3,
    class: "soft",
    text: (each) => each.differences.join("; "),
  },
  { title: "Rows", sort: "n", width: 76, class: "number", cell: rowsDone },
  {
    title: "Tokens a row",
    sort: "tokens_per_row",
    width: 104,
    class: "number",
    cell: (each) => count(Math.round(each.tokens_per_row)),
  },
  {
    title: "Started",
    sort: "started",
    width: 96,
    class: "number",
    text: (each) => fullMoment(each.started),
    cell: (each) => moment(each.started),
  },
  {
    title: "Time",
    sort: "seconds",
    width: 70,
    class: "number",
    cell: (each) => duration(each.seconds),
  },
];
