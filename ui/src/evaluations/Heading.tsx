import type { Evaluation } from "../api/schema";
import { Note } from "../call/Cards";
import { count, dollars, duration, modelName, moment, percent } from "../lib/format";
import { Copy } from "../parts/Controls";
import { range, Stat } from "../parts/Figures";
import { Stop, useJob } from "../parts/Job";
import { Status } from "../parts/Status";

export const rowsDone = ({ n, total }: Evaluation) =>
  n < total ? `${count(n)} of ${count(total)}` : count(n);

export function Heading({ evaluation }: { evaluation: Evaluation }) {
  const { id, name, data, status, cost, scores, previous, differences } = evaluation;
  const job = useJob("evaluation", id, status === "running");
  const unfinished = status !== "running" && evaluation.n < evaluation.total;
  return (
    <header class="heading with-stats">
      <div>
        <h1>
          <span title={name}>{name}</span>
          {data && <span class="arrow">on</span>}
          <span title={data}>{data}</span>
        </h1>
        <div class="facts">
          <Status status={status} />
          {[evaluation.function !== name && evaluation.function, ...evaluation.arguments].map(
            (text) =>
              text && (
                <code key={text} title={text}>
                  {text}
                </code>
              ),
          )}
          <span title={evaluation.model}>{modelName(evaluation.model)}</span>
          <span>{moment(evaluation.started)}</span>
          <span>{duration(evaluation.seconds)}</span>
          <span class="id">
            {id}
            <Copy what="the evaluation's id" text={() => id} />
          </span>
          <Stop job={job} />
          {previous && (
            <a href={`/evaluations/${previous}/${id}`} title={differences.join("; ")}>
              Compare with the one before
            </a>
          )}
        </div>
        {evaluation.error && <Note warning text={evaluation.error} />}
        {unfinished && <Note text={`To finish it: ice eval --resume ${id}`} />}
        {evaluation.changes.map((change) => (
          <Note key={change} text={change} />
        ))}
      </div>
      <dl class="stats">
        {scores.map(([scorer, score], index) => (
          <Stat
            key={scorer}
            title={`Score, by ${scorer}`}
            value={percent(score.mean)}
            note={range(score)}
            tone={index ? "" : "lead"}
          />
        ))}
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
