import type { CallRow, RunSummary } from "../api/schema";
import { Icon, type IconName } from "./Icon";

type State = CallRow["status"];

export const STATUSES: State[] = ["running", "ok", "error", "cancelled", "died"];

/** How something ended. It is grey, and says nothing of being right, if all went well. */
export function Status({ status }: { status: State }) {
  if (status === "ok") return <span class="status done">ok</span>;
  return (
    <span class={`status ${status}`} title={status === "died" ? "Its process is gone" : undefined}>
      <Icon name={status} />
      {status}
    </span>
  );
}

/** A score as right, wrong or a number between. */
export function Score({ score, words }: { score: number | null | undefined; words?: boolean }) {
  if (score == null) return null;
  const status = score >= 1 ? "ok" : score > 0 ? "partly" : "error";
  const text = { ok: "right", partly: Math.min(0.99, score).toFixed(2), error: "wrong" }[status];
  return (
    <span
      class={`status score ${status}`}
      title={`Score ${Number(score.toFixed(4))}`}
      role="img"
      aria-label={text}
    >
      {status !== "partly" && <Icon name={status} />}
      {(words || status === "partly") && text}
    </span>
  );
}

/** The class that colours a run's answer as right or wrong, if that is known. */
export const tone = ({ verdict }: RunSummary) =>
  verdict?.score == null
    ? ""
    : verdict.score >= 1
      ? "right"
      : verdict.score > 0
        ? "partly"
        : "wrong";

/** A run's answer, after its score if it has one. */
export function Outcome({ run }: { run: RunSummary }) {
  return (
    <>
      <Score score={run.verdict?.score} />
      <bdi class={`outcome ${run.status}`}>{run.output}</bdi>
    </>
  );
}

const KINDS: Record<string, IconName> = { model: "model", search: "search", program: "program" };

/** What became of a call or, if all went well, what kind of call it is. */
export function Glyph({ row: { status, kind } }: { row: CallRow }) {
  const icon = status !== "ok" ? status : kind ? (KINDS[kind] ?? "effect") : "call";
  return (
    <span
      class={`glyph ${icon === "call" ? "" : icon}`}
      title={status === "ok" ? (kind ?? undefined) : status}
    >
      <Icon name={icon} />
    </span>
  );
}

const SERVED = { cache: "cached", replay: "replayed", fork: "forked" };

export function Served({ row: { served } }: { row: CallRow }) {
  return served && <span class={`tag ${served}`}>{SERVED[served]}</span>;
}
