import { useRef } from "preact/hooks";
import { get } from "../api/http";
import type { Evaluation } from "../api/schema";
import { Note } from "../call/Cards";
import { openRow, runLink, useAddress } from "../lib/address";
import { count, dollars, duration, elapsed, moment, percent } from "../lib/format";
import { useRowKeys } from "../lib/keys";
import { useLoad, useNow, useTitle } from "../lib/load";
import { Copy, offsetOf, PAGE_SIZE, Pager, Tabs } from "../parts/Controls";
import { Failed } from "../parts/Empty";
import { Status } from "../parts/Status";
import { BlameChart } from "./BlameChart";
import { modelName, range, rowsDone, Score, Stat } from "./parts";

export function EvaluationPage({ reference }: { reference: string }) {
  const id = useRef(reference);
  const { data, error } = useLoad(() => get("/api/evaluations/{id}", { id: id.current }), [], true);
  if (data) id.current = data.id;
  useTitle(data && `${data.name} on ${data.data}`);
  if (!data) return <Failed title="This evaluation is not here" error={error} />;
  return (
    <main class="page">
      <Heading evaluation={data} />
      <div class="beside">
        <Rows evaluation={data} />
        {data.score && data.wrong > 0 && data.status !== "running" && <BlameChart id={data.id} />}
      </div>
    </main>
  );
}

function Heading({ evaluation }: { evaluation: Evaluation }) {
  const { id, name, data, status, score, cost } = evaluation;
  useNow(status === "running");
  const unfinished = status !== "running" && evaluation.n < evaluation.total;
  return (
    <header class="heading with-stats">
      <div>
        <h1>
          <span>{name}</span>
          {data && <span class="arrow">on</span>}
          <span>{data}</span>
        </h1>
        <div class="facts">
          <Status status={status} />
          <span title={evaluation.model}>{modelName(evaluation.model)}</span>
          {evaluation.scorer && <span>scored by {evaluation.scorer}</span>}
          <span>{moment(evaluation.started)}</span>
          <span>{elapsed(evaluation)}</span>
          <span class="id">
            {id}
            <Copy what="the evaluation's id" text={() => id} />
          </span>
        </div>
        {evaluation.error && <Note warning text={evaluation.error} />}
        {unfinished && <Note text={`To finish it: ice eval --resume ${id}`} />}
        {evaluation.changes.map((change) => (
          <Note key={change} text={change} />
        ))}
      </div>
      <dl class="stats">
        {score && (
          <Stat title="Score" value={percent(score.mean)} note={range(score)} tone="lead" />
        )}
        <Stat title="Rows" value={rowsDone(evaluation)} />
        {evaluation.errors > 0 && (
          <Stat title="Failed" value={count(evaluation.errors)} tone="bad" />
        )}
        <Stat title="Tokens a row" value={count(Math.round(evaluation.tokens_per_row))} />
        {!!cost && <Stat title="Cost" value={dollars(cost)} />}
      </dl>
      {status === "running" && (
        <progress aria-label="Rows done" value={evaluation.n} max={evaluation.total} />
      )}
    </header>
  );
}

function Rows({ evaluation }: { evaluation: Evaluation }) {
  const { query } = useAddress();
  const [offset, wrong] = [offsetOf(query), query.get("show") === "wrong"];
  const inputs = { id: evaluation.id, wrong, offset, limit: PAGE_SIZE };
  const rows = useLoad(() => get("/api/evaluations/{id}/rows", inputs), [wrong, offset], true).data;
  useRowKeys();
  return (
    <section class="calls" aria-label="Rows">
      <div class="toolbar">
        <Tabs
          shown={wrong ? "wrong" : "all"}
          tabs={[
            ["all", "All", evaluation.n],
            ["wrong", evaluation.score ? "Wrong" : "Failed", evaluation.wrong],
          ]}
        />
        <span class="spacer" />
        <Pager offset={offset} total={wrong ? evaluation.wrong : evaluation.n} />
      </div>
      <div class="scroll" key={offset}>
        <table class="list">
          <thead>
            <tr>
              <th class="w-id">Row</th>
              <th class="w-wide">Question</th>
              <th>Expected</th>
              <th>Answer</th>
              <th class="w-s">Score</th>
              <th class="w-s number">Tokens</th>
              <th class="w-s number">Time</th>
            </tr>
          </thead>
          <tbody>
            {rows?.map((row) => (
              <tr key={row.run} onClick={openRow(runLink(row.run))}>
                <td title={row.id}>
                  <a class="row-link id" href={runLink(row.run)}>
                    {row.id}
                    {row.repeat > 0 && ` · ${row.repeat + 1}`}
                  </a>
                </td>
                <td title={row.input}>{row.input}</td>
                <td title={row.expected}>{row.expected}</td>
                <td title={row.answer} class={row.failed ? "outcome error" : ""}>
                  {row.answer}
                </td>
                <td>
                  <Score score={row.score} />
                </td>
                <td class="number">{count(row.tokens)}</td>
                <td class="number">{duration(row.seconds)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
