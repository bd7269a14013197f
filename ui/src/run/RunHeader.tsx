import { exported } from "../api/exported";
import type { RunDetail, RunSummary } from "../api/schema";
import { go, runLink } from "../lib/address";
import { classes, dollars, elapsed, moment, plural } from "../lib/format";
import { useKeys } from "../lib/keys";
import { useNow } from "../lib/load";
import { Copy, Select } from "../parts/Controls";
import { IconButton } from "../parts/Icon";
import { Stop, useJob } from "../parts/Job";
import { Status, tone } from "../parts/Status";
import { Expected } from "./Answer";

export function RunHeader({ run }: { run: RunDetail }) {
  useNow(run.status === "running");
  const job = useJob("run", run.id, run.status === "running");
  const facts = [
    moment(run.started),
    elapsed(run),
    plural(run.calls, "call"),
    plural(run.input_tokens + run.output_tokens, "token"),
    run.cost ? dollars(run.cost) : "",
    run.imported ? "imported" : "",
  ];
  return (
    <header class="heading">
      <h1>
        <span title={run.input}>{run.input || run.name}</span>
        {run.output && <span class="arrow">→</span>}
        <span class={classes("outcome", run.status, tone(run))} title={run.output}>
          {run.output}
        </span>
      </h1>
      <div class="facts">
        {run.verdict?.expected && run.status === "ok" ? (
          <Expected run={run} />
        ) : (
          <>
            <Status status={run.status} />
            <Expected run={run} />
          </>
        )}
        <span class="name">{run.name}</span>
        {facts.map((fact) => fact && <span key={fact}>{fact}</span>)}
        <span class="id">
          {run.id}
          <Copy what="the run's id" text={() => run.id} />
        </span>
        <span class="spacer" />
        <Stop job={job} />
        <RowLink run={run} />
        {!exported && run.origin && (
          <a href={`/diff/${run.origin}/${run.id}`} title={run.change}>
            {run.forked ? "A fork" : "A replay"}: compare with its origin
          </a>
        )}
        {run.forks.length > 0 && (
          <Select
            label="Compare with a fork or a replay"
            none={`Forks and replays (${run.forks.length})`}
            value=""
            options={run.forks.map((fork) => [
              fork.id,
              `${fork.change || "replay"} → ${fork.output.slice(0, 60) || fork.status} (${moment(fork.started)})`,
            ])}
            onChange={(fork) => go(`/diff/${run.id}/${fork}`)}
          />
        )}
        {run.turn && <Turns run={run} turn={run.turn} />}
      </div>
    </header>
  );
}

/** The way back to the evaluation whose row this run is, or comes from. */
export function RowLink({ run: { verdict } }: { run: RunSummary }) {
  return (
    verdict && (
      <a
        href={`/evaluations/${verdict.evaluation}`}
        title={`Row ${verdict.row} of ${verdict.name}`}
      >
        Its evaluation
      </a>
    )
  );
}

function Turns({ run, turn }: { run: RunDetail; turn: NonNullable<RunDetail["turn"]> }) {
  const open = (id: string | null) => () => id && go(runLink(id));
  const [back, on] = [open(turn.previous), open(turn.next)];
  useKeys({ "[": back, "]": on });
  return (
    <nav class="pager" aria-label="Turns">
      <a href={`/?conversation=${encodeURIComponent(run.conversation ?? "")}`}>
        Turn {turn.number} of {turn.total}
      </a>
      <IconButton icon="back" label="Previous turn" disabled={!turn.previous} onClick={back} />
      <IconButton icon="chevron" label="Next turn" disabled={!turn.next} onClick={on} />
    </nav>
  );
}
