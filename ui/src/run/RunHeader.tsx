import { exported } from "../api/exported";
import type { RunDetail } from "../api/schema";
import { go, runLink } from "../lib/address";
import { dollars, elapsed, moment, plural } from "../lib/format";
import { useKeys } from "../lib/keys";
import { useNow } from "../lib/load";
import { Copy, Select } from "../parts/Controls";
import { IconButton } from "../parts/Icon";
import { Status } from "../parts/Status";

export function RunHeader({ run }: { run: RunDetail }) {
  useNow(run.status === "running");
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
        <span class={`outcome ${run.status}`} title={run.output}>
          {run.output}
        </span>
      </h1>
      <div class="facts">
        <Status status={run.status} />
        <span class="name">{run.name}</span>
        {facts.map((fact) => fact && <span key={fact}>{fact}</span>)}
        <span class="id">
          {run.id}
          <Copy what="the run's id" text={() => run.id} />
        </span>
        <span class="spacer" />
        {run.evaluation && <a href={`/evaluations/${run.evaluation}`}>Its evaluation</a>}
        {!exported && run.origin && (
          <a href={`/diff/${run.origin}/${run.id}`}>
            {run.forked ? "A fork" : "A replay"}: compare with the original
          </a>
        )}
        {run.forks.length > 0 && (
          <Select
            label="Compare with a fork or a replay"
            none={`Forks and replays (${run.forks.length})`}
            value=""
            options={run.forks.map((fork) => [
              fork.id,
              `${moment(fork.started)} → ${fork.output.slice(0, 60) || fork.status}`,
            ])}
            onChange={(fork) => go(`/diff/${run.id}/${fork}`)}
          />
        )}
        {run.turn && <Turns run={run} turn={run.turn} />}
      </div>
    </header>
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
