// For each step, how many wrong rows another result would have fixed.
import type { ComponentChildren } from "preact";
import { get, post } from "../api/http";
import type { BlamedStep, Evaluation, Blame as Report, WrongRow } from "../api/schema";
import { Note } from "../call/Cards";
import { Accept } from "../labels/LabelBar";
import { runLink, stepLink } from "../lib/address";
import { count, dollars, plural } from "../lib/format";
import { useAction, useLoad } from "../lib/load";
import { useKept } from "../lib/place";
import { Fault } from "../parts/Empty";
import { Progress, useJob } from "../parts/Job";

const MAX_LINKS = 200;

export function Blame({ evaluation }: { evaluation: Evaluation }) {
  const { id, tokens_per_row, cost, n } = evaluation;
  const { data, error } = useLoad(() => get("/api/evaluations/{id}/blame", { id }), []);
  const job = useJob("blame", id);
  const action = useAction();
  const start = (retry_failed: boolean) => () =>
    action.run(() => post("/api/evaluations/{id}/blame", { id, retry_failed }, undefined));
  const idle = job?.status !== "running";
  const left = data ? data.forks_total - data.forks_done : 0;
  return (
    <section class="card blame" aria-label="Blame">
      <h2>Which step is to blame?</h2>
      <p>
        Each wrong row is run again with one step's result changed, to see which change would have
        made it right.
      </p>
      <Fault error={error ?? action.error} />
      {data?.wrong === 0 && <p>No row is wrong.</p>}
      {!!data?.wrong && !data.forks_total && (
        <p>No step of the wrong rows has another result to try. Label one, and it will.</p>
      )}
      {left > 0 && idle && (
        <div class="actions">
          <button type="button" class="primary" disabled={action.busy} onClick={start(false)}>
            {data?.forks_done ? "Go on" : "Find the step"}
          </button>
          <span>
            {plural(left, "fork")}, each like a row at most: about{" "}
            {plural(Math.round(left * tokens_per_row), "token")}
            {!!cost && `, ${dollars((left * cost) / n)}`}
          </span>
        </div>
      )}
      <Progress
        job={job}
        text={data && `${count(data.forks_done)} of ${plural(data.forks_total, "fork")}`}
      />
      {!!data?.failed && (
        <>
          <Note
            warning
            text={`${plural(data.failed, "fork")} raised or ran out of time, and so fixed nothing. These counts are too low.`}
          />
          <div class="actions">
            <button type="button" disabled={!idle} onClick={start(true)}>
              Try those again
            </button>
          </div>
        </>
      )}
      {!!data?.unreached && (
        <Note
          warning
          text={`${plural(data.unreached, "fork")} never reached their step. Mark whatever reads a clock or draws at random with @effect.`}
        />
      )}
      {data && <Chart report={data} />}
    </section>
  );
}

function Chart({ report }: { report: Report }) {
  const { wrong, forks_done: done, questions, mend } = report;
  const [open, setOpen] = useKept<string[]>("blamed", []);
  const link = ({ row, run }: WrongRow, href = runLink(run), result?: string) => (
    <a
      key={href}
      href={href}
      title={`Row ${row}: ${questions[run]}${result ? ` → ${result}` : ""}`}
    >
      <span>{questions[run] || row}</span>
      {result && <span class="name">→ {result}</span>}
    </a>
  );
  const bar = (
    kind: string,
    title: string,
    note: string,
    [size, gain]: [number, number],
    links: ComponentChildren[],
    tools?: ComponentChildren,
  ) => {
    const key = title + note;
    return (
      <details
        key={key}
        class={kind}
        open={open.includes(key)}
        onToggle={({ currentTarget }) =>
          setOpen((last) => [
            ...last.filter((each) => each !== key),
            ...(currentTarget.open ? [key] : []),
          ])
        }
      >
        <summary>
          <span class="name">{title}</span>
          <span class="number">
            <b>{count(size)}</b> of {count(wrong)}
          </span>
          <span class="meter layered">
            <span style={{ width: `${(size / wrong) * 100}%` }} />
            <span style={{ width: `${(gain / wrong) * 100}%` }} />
          </span>
          <small>{note}</small>
        </summary>
        <div class="links">{links.slice(0, MAX_LINKS)}</div>
        {links.length > MAX_LINKS && <small>and {count(links.length - MAX_LINKS)} more</small>}
        {tools && <div class="actions">{tools}</div>}
      </details>
    );
  };
  return (
    <>
      {mend && (
        <p>
          Mend <b class="name">{mend}</b> first.
        </p>
      )}
      {done > 0 &&
        report.steps.map((step) =>
          bar(
            "step",
            step.name,
            noteOn(step),
            [step.fixed, step.gain],
            step.fixes.map((fix) => link(fix, `/diff/${fix.run}/${fix.fork}`, fix.choice.trim())),
            <Tools step={step} />,
          ),
        )}
      {report.raised.map(({ name, error, rows }) =>
        bar(
          "raised",
          name,
          `raised ${error}`,
          [rows.length, rows.length],
          rows.map((row) => link(row)),
        ),
      )}
      {done > 0 &&
        report.unfixed.length > 0 &&
        bar(
          "unfixed",
          report.failed ? "Not fixed, or their forks failed" : "Nothing tried fixes them",
          "",
          [report.unfixed.length, 0],
          report.unfixed.map((row) => link(row)),
        )}
      {done > 0 && <p class="note">{report.caveat}</p>}
    </>
  );
}

function noteOn({ reached, tried, fixed, gain, failed, choices }: BlamedStep): string {
  return [
    `Taken by ${count(reached)}`,
    tried
      ? fixed > 0 && `${Number(gain.toFixed(1))} beyond luck and earlier steps`
      : "untried: it needs a label",
    failed > 0 && `${plural(failed, "fork")} failed`,
    choices.length > 0 && choices.length < 6 && choices.map((choice) => choice.trim()).join(" / "),
  ]
    .filter(Boolean)
    .join(" · ");
}

function Tools({ step }: { step: BlamedStep }) {
  // A row that two results fix does not say which of them is right.
  const sure = step.fixes.filter((fix) =>
    step.fixes.every((other) => other.run !== fix.run || other.choice === fix.choice),
  );
  return (
    <>
      {sure.length > 0 && (
        <Accept
          forks={sure.map((fix) => fix.fork)}
          title={`Accept ${count(sure.length)} as labels`}
        />
      )}
      <a href={stepLink(step.name.split(" ")[0] ?? "")}>This step in all runs</a>
    </>
  );
}
