import { useState } from "preact/hooks";
import { get } from "../api/http";
import type { Comparison, Evaluation, ScoredRow } from "../api/schema";
import { Note } from "../call/Cards";
import { openRow, runLink, useAddress } from "../lib/address";
import { classes, count, percent, plural } from "../lib/format";
import { useRowKeys } from "../lib/keys";
import { useLoad, useTitle } from "../lib/load";
import { offsetOf, PAGE_SIZE, Pager, Tabs } from "../parts/Controls";
import { Failed } from "../parts/Empty";
import { modelName, range, Score, Stat } from "./parts";

const points = (share: number) => `${share < 0 ? "−" : "+"}${Math.abs(share * 100).toFixed(1)}`;

export function ComparisonPage({ first, second }: { first: string; second: string }) {
  const { query } = useAddress();
  const offset = offsetOf(query);
  const show = (["fixed", "broken"] as const).find((each) => each === query.get("show")) ?? "all";
  const [live, setLive] = useState(false);
  const inputs = { first, second, show, offset, limit: PAGE_SIZE } as const;
  const load = () => get("/api/evaluations/{first}/compare/{second}", inputs);
  const { data, error } = useLoad(load, [show, offset], live);
  if (data) setLive([data.first.status, data.second.status].includes("running"));
  useTitle(data && `${data.first.name} and ${data.second.name}`);
  useRowKeys();

  if (!data) return <Failed title="These evaluations cannot be compared" error={error} />;
  return (
    <main class="page">
      <Heading comparison={data} />
      <div class="toolbar">
        <Tabs
          shown={show}
          tabs={[
            ["all", "All", data.n],
            ["fixed", "Fixed", data.fixed],
            ["broken", "Broken", data.broken],
          ]}
        />
        <span class="spacer" />
        <Pager offset={offset} total={show === "all" ? data.n : data[show]} />
      </div>
      <div class="scroll" key={offset}>
        <table class="list">
          <thead>
            <tr>
              <th class="w-id">Row</th>
              <th class="w-wide">Question</th>
              <th>Expected</th>
              <th class="w-answer">First: {data.first.name}</th>
              <th class="w-answer">Second: {data.second.name}</th>
              <th class="w-s">Change</th>
            </tr>
          </thead>
          <tbody>
            {data.pairs.map(([one, two]) => {
              const [diff, change] = [
                `/diff/${one.run}/${two.run}`,
                (two.score ?? 0) - (one.score ?? 0),
              ];
              return (
                <tr key={one.id} onClick={openRow(diff)}>
                  <td title={one.id}>
                    <a class="row-link id" href={diff}>
                      {one.id}
                    </a>
                  </td>
                  <td title={one.input}>{one.input}</td>
                  <td title={one.expected}>{one.expected}</td>
                  <Answer row={one} />
                  <Answer row={two} />
                  <td>
                    {change > 1e-9 && <span class="tag good">fixed</span>}
                    {change < -1e-9 && <span class="tag error">broken</span>}
                  </td>
                </tr>
              );
            })}
          </tbody>
        </table>
      </div>
    </main>
  );
}

function Heading({ comparison }: { comparison: Comparison }) {
  const { first, second, difference, p_value: p } = comparison;
  const clear = p < 0.05;
  const verdict = !clear
    ? "The difference could be chance"
    : `The second is ${difference.mean > 0 ? "better" : "worse"}`;
  return (
    <header class="heading">
      <h1>
        <span>{verdict}</span>
      </h1>
      <div class="sides three">
        <Side title="First" evaluation={first} />
        <Side title="Second" evaluation={second} />
        <dl class="stats">
          <Stat
            title="Difference, in points"
            value={points(difference.mean)}
            note={`${points(difference.low)} to ${points(difference.high)}`}
            tone={clear ? (difference.mean > 0 ? "good" : "bad") : ""}
          />
          <Stat title="p-value" value={p < 0.001 ? "<0.001" : p.toFixed(3)} />
        </dl>
      </div>
      {comparison.notes.map((note) => (
        <Note key={note} text={note} />
      ))}
    </header>
  );
}

function Side({ title, evaluation }: { title: string; evaluation: Evaluation }) {
  const { id, name, model, n, score, tokens_per_row } = evaluation;
  return (
    <a class="side" href={`/evaluations/${id}`}>
      <span class="facts">
        <b>{title}</b>
        <span class="name">{name}</span>
        <span title={model}>{modelName(model)}</span>
      </span>
      {score && (
        <span>
          <strong>{percent(score.mean)}</strong> {range(score)} on {plural(n, "row")}, at{" "}
          {count(Math.round(tokens_per_row))} tokens a row
        </span>
      )}
    </a>
  );
}

function Answer({ row }: { row: ScoredRow }) {
  return (
    <td title={row.answer} class="answer">
      <Score score={row.score} />
      <a class={classes("outcome", row.failed && "error")} href={runLink(row.run)}>
        {row.answer}
      </a>
    </td>
  );
}
