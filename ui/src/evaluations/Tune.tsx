// Learn from an evaluation's rows and the store's labels, and see what that gained.
import { get, post } from "../api/http";
import type { Evaluation, Tuned } from "../api/schema";
import { Note } from "../call/Cards";
import { go } from "../lib/address";
import { dollars, percent, plural } from "../lib/format";
import { useAction, useLoad } from "../lib/load";
import { Copy } from "../parts/Controls";
import { Fault } from "../parts/Empty";
import { points, Stat } from "../parts/Figures";
import { Progress, useJob } from "../parts/Job";

export function Tune({ evaluation: { id } }: { evaluation: Evaluation }) {
  const job = useJob("tune", id);
  const idle = job?.status !== "running";
  const cost = useLoad(() => get("/api/evaluations/{id}/estimate", { id }), [idle], idle);
  const tuned = useLoad(() => get("/api/evaluations/{id}/tuning", { id }), [idle]).data;
  const action = useAction();
  const tune = () => action.run(() => post("/api/evaluations/{id}/tuning", { id }, undefined));
  const again = (tuned: boolean) => () =>
    action.run(async () =>
      go(`/evaluations/${await post("/api/evaluations/{id}/again", { id, tuned }, undefined)}`),
    );
  const learnt = idle && !!tuned?.steps.length;
  return (
    <section class="card" aria-label="Tune">
      <h2>Tune it</h2>
      <p>
        Learn from these rows and from <a href="/steps">your labels</a>: which examples to show, and
        how far to trust each choice. No code is edited.
      </p>
      {idle && cost.data && (
        <div class="actions">
          <button
            type="button"
            class={learnt ? "" : "primary"}
            disabled={action.busy}
            onClick={tune}
          >
            {tuned ? "Tune again" : "Tune"}
          </button>
          <span>
            {plural(cost.data.rows, "row")}: up to {plural(cost.data.calls, "model call")}, about{" "}
            {plural(cost.data.tokens, "token")}
            {!!cost.data.cost && `, ${dollars(cost.data.cost)}`}
          </span>
        </div>
      )}
      <Progress job={job} />
      {idle && tuned && <Learnt tuned={tuned} />}
      {idle && cost.data && (
        <div class="actions">
          {learnt && (
            <button type="button" class="primary" disabled={action.busy} onClick={again(true)}>
              Evaluate with this tuning
            </button>
          )}
          {learnt && (
            <a class="button" href={`/ask?tuning=${id}`}>
              Ask with it
            </a>
          )}
          <button
            type="button"
            disabled={action.busy}
            title="Run today's code on the same rows"
            onClick={again(false)}
          >
            Evaluate again{learnt && " without"}
          </button>
          <span>
            {learnt
              ? "It learnt from some of these rows, so that score flatters it."
              : "After an edit: today's code, on the same rows"}
          </span>
        </div>
      )}
      <Fault error={action.error ?? cost.error} />
    </section>
  );
}

function Learnt({ tuned: { file, before, after, difference, steps, notes } }: { tuned: Tuned }) {
  return (
    <>
      {before && after && difference && (
        <div class="learnt">
          <p>On rows that it did not learn from:</p>
          <dl class="stats">
            <Stat title="Before" value={percent(before.mean)} />
            <Stat title="After" value={percent(after.mean)} tone="lead" />
            <Stat
              title="Gain, in points"
              value={points(difference.mean)}
              note={`${points(difference.low)} to ${points(difference.high)}`}
              tone={difference.low > 0 ? "good" : ""}
            />
          </dl>
        </div>
      )}
      {steps.map(({ name, changes }, index) => (
        <div key={index} class="learnt">
          <span class="name">{name}</span>
          {changes.map((change) => (
            <p key={change}>{change}</p>
          ))}
        </div>
      ))}
      {!steps.length && <p class="learnt">Nothing that it tried helped, so nothing is changed.</p>}
      {notes.map((note) => (
        <Note key={note} text={note} />
      ))}
      {steps.length > 0 && (
        <p class="facts">
          <span title={file}>
            For a terminal: <code>--tuning …/{file.split(/[\\/]/).slice(-2).join("/")}</code>
          </span>
          <Copy what="the tuning's path" text={() => file} />
        </p>
      )}
    </>
  );
}
