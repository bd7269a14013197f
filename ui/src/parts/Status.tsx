import type { CallRow } from "../api/schema";
import { Icon, type IconName } from "./Icon";

type State = CallRow["status"];

export const STATUSES: State[] = ["running", "ok", "error", "cancelled", "died"];

export function Status({ status }: { status: State }) {
  return (
    <span class={`status ${status}`} title={status === "died" ? "Its process is gone" : undefined}>
      <Icon name={status} />
      {status}
    </span>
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
