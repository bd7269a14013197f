import type { Evaluation, Interval, ScoredRow } from "../api/schema";
import { count, percent } from "../lib/format";
import { Icon } from "../parts/Icon";

export const range = ({ low, high }: Interval) => `${percent(low, 0)} to ${percent(high, 0)}`;

/** A score on a line from 0 to 100%, within its interval. */
export function Whisker({ score: { mean, low, high } }: { score: Interval }) {
  return (
    <span class="whisker">
      <span style={{ left: `${low * 100}%`, width: `${(high - low) * 100}%` }} />
      <i style={{ left: `${mean * 100}%` }} />
    </span>
  );
}

export function Stat(props: { title: string; value: string; note?: string; tone?: string }) {
  return (
    <div class="stat">
      <dt>{props.title}</dt>
      <dd>
        <strong class={props.tone}>{props.value}</strong> {props.note}
      </dd>
    </div>
  );
}

export const rowsDone = ({ n, total }: Evaluation) =>
  n < total ? `${count(n)} of ${count(total)}` : count(n);

export function Score({ score }: Pick<ScoredRow, "score">) {
  if (score === null) return null;
  const status = score >= 1 ? "ok" : score > 0 ? "partly" : "error";
  return (
    <span class={`status ${status}`}>
      <Icon name={score > 0 ? "ok" : "error"} />
      {Number(score.toFixed(2))}
    </span>
  );
}

/** `local:Org/Model` is known by its last part. */
export const modelName = (model: string) => model.split(/[\\/]/).findLast(Boolean) ?? "";
