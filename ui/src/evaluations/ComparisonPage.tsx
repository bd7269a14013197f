import { get } from "../api/http";
import type { Comparison, Evaluation, ScoredRow } from "../api/schema";
import { Note } from "../call/Cards";
import { Edits } from "../diff/Changes";
import { useAddress } from "../lib/address";
import { count, modelName, moment, percent, plural } from "../lib/format";
import { useLoad, useTitle } from "../lib/load";
import { filter, ListSearch, Pager, Select, Tabs, useListQuery, useTab } from "../parts/Controls";
import { Empty, Failed } from "../parts/Empty";
import { points, range, Stat } from "../parts/Figures";
import { type Column, Table, useOrder } from "../parts/Table";
import { Answered } from "./EvaluationPage";

type Pair = [ScoredRow, ScoredRow];

export function ComparisonPage({ first, second }: { first: string; second: string }) {
  const show = useTab(["all", "fixed", "broken"]);
  const order = useOrder("position", ["position", "input", "expected", "change"]);
  const scorer = useAddress().query.get("scorer");
  const inputs = { first, second, show, scorer, ...order, ...useListQuery() };
  const { data, error, stale } = useLoad(
    () => get("/api/evaluations/{first}/compare/{second}", inputs),
    [inputs],
  );
  useTitle(data ? `${data.first.name} and ${data.second.name}` : undefined);

  if (data === null) {
    return (
      <Empty title="Waiting for the first rows">
        <p>The comparison will fill in as they end.</p>
      </Empty>
    );
  }
  if (!data) return <Failed title="These evaluations cannot be compared" error={error} />;
  const [up, down] = data.graded ? ["Improved", "Worsened"] : ["Fixed", "Broken"];
  return (
    <main class="page">
      <Heading comparison={data} />
      <div class="toolbar">
        <Tabs
          shown={show}
          tabs={[
            ["all", "All", data.n],
            ["fixed", up, data.fixed],
            ["broken", down, data.broken],
          ]}
        />
        <ListSearch label="Search the rows" />
        {data.scorers.length > 1 && (
          <Select
            label="Scorer"
            value={data.scorer}
            options={data.scorers}
            onChange={filter("scorer")}
          />
        )}
        <span class="spacer" />
        <Pager total={data.total} />
      </div>
      {!data.pairs.length && <Empty title="No row matches" />}
      {data.pairs.length > 0 && (
        <Table
          label="Rows"
          columns={COLUMNS}
          rows={data.pairs}
          keyOf={([one]) => one.id}
          link={diffLink}
          order={order}
          content={stale ? undefined : JSON.stringify(inputs)}
        />
      )}
    </main>
  );
}

const diffLink = ([one, two]: Pair) => `/diff/${one.run}/${two.run}`;

const COLUMNS: Column<Pair>[] = [
  {
    title: "Row",
    sort: "position",
    width: 84,
    text: ([one]) => one.id,
    cell: (pair) => (
      <a class="id" href={diffLink(pair)}>
        {pair[0].id}
      </a>
    ),
  },
  { title: "Question", sort: "input", width: 190, grow: 4, text: ([one]) => one.input },
  { title: "Expected", sort: "expected", width: 120, grow: 2, text: ([one]) => one.expected },
  {
    title: "First",
    width: 140,
    grow: 2,
    text: ([one]) => one.answer,
    cell: ([one]) => <Answered row={one} />,
  },
  {
    title: "Second",
    width: 140,
    grow: 2,
    text: ([, two]) => two.answer,
    cell: ([, two]) => <Answered row={two} />,
  },
  { title: "Change", sort: "change", width: 92, cell: change },
];

function change(pair: Pair) {
  const [before = 0, after = 0] = pair.map((row) => row.score ?? 0);
  if (Math.abs(after - before) < 1e-9) return null;
  const word =
    after > before
      ? after >= 1
        ? "fixed"
        : "improved"
      : before >= 1 && !after
        ? "broken"
        : "worsened";
  return <span class={`tag ${after > before ? "good" : "error"}`}>{word}</span>;
}

function Heading({ comparison }: { comparison: Comparison }) {
  const { first, second, difference, differences, verdict, p_value: p } = comparison;
  return (
    <header class="heading">
      <h1>
        <span>{verdict ? `The second is ${verdict}` : "The difference could be chance"}</span>
      </h1>
      <p class="differences">
        Scored by <b>{comparison.scorer}</b>.{" "}
        {differences.length ? (
          <>
            What differs: <b>{differences.join("; ")}</b>.
          </>
        ) : (
          "Their code, arguments and settings are the same."
        )}
      </p>
      <div class="sides three">
        <Side title="First" evaluation={first} />
        <Side title="Second" evaluation={second} />
        <dl class="stats">
          <Stat
            title="Difference, in points"
            value={points(difference.mean)}
            note={`${points(difference.low)} to ${points(difference.high)}`}
            tone={verdict ? (verdict === "better" ? "good" : "bad") : ""}
          />
          <Stat title="p-value" value={p < 0.001 ? "<0.001" : p.toFixed(3)} />
        </dl>
      </div>
      {comparison.notes.map((note) => (
        <Note key={note} text={note} />
      ))}
      <Edits edits={comparison.edits} />
    </header>
  );
}

function Side({ title, evaluation }: { title: string; evaluation: Evaluation }) {
  const { id, name, model, n, score, tokens_per_row, started } = evaluation;
  return (
    <a class="side" href={`/evaluations/${id}`}>
      <span class="facts">
        <b>{title}</b>
        <span class="name">{name}</span>
        <span title={model}>{modelName(model)}</span>
        <span>{moment(started)}</span>
      </span>
      {score && (
        <span>
          <strong>{percent(score.mean)}</strong> {range(score)} on {plural(score.n, "row")}
          {n > score.n && ` (${count(n)} runs)`}, at {count(Math.round(tokens_per_row))} tokens each
        </span>
      )}
    </a>
  );
}
