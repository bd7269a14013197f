// Say what a call should have given. Unlike a fork, a label runs nothing.
import { useState } from "preact/hooks";
import { get, post } from "../api/http";
import type { CallDetail, Labelled, LabelRequest, RunSummary } from "../api/schema";
import { Editor } from "../call/Editor";
import { useAction, useLoad } from "../lib/load";
import { Select } from "../parts/Controls";
import { Fault } from "../parts/Empty";
import { Icon } from "../parts/Icon";

export const saveLabel = (run: string, call: number, verdict: Partial<LabelRequest>) =>
  post("/api/runs/{run}/calls/{call}/label", { run, call }, { remove: false, ...verdict });

export const notSaved = (error?: string) => error && `The label was not saved. ${error}`;

export function LabelBar({ run, call }: { run: string; call: CallDetail }) {
  const { id } = call.row;
  const labels = useLoad(() => get("/api/runs/{run}/labels", { run }), [run]).data;
  const label = labels?.find((each) => each.call === id);
  const [editing, setEditing] = useState(false);
  const action = useAction();
  const save = (verdict: Partial<LabelRequest>) =>
    action.run(async () => {
      await saveLabel(run, id, verdict);
      setEditing(false);
    });
  const choices = call.row.kind ? call.classification?.choices : undefined;
  const toggle = (right: boolean, title: string) => {
    const pressed = label?.verdict === (right ? "right" : "wrong");
    return (
      <button
        type="button"
        class={right ? "right" : "wrong"}
        aria-pressed={pressed}
        onClick={() => save(pressed ? { remove: true } : { right })}
      >
        <Icon name={right ? "ok" : "error"} />
        {title}
      </button>
    );
  };
  return (
    <section class="label-bar" aria-label="Label">
      <div class="actions">
        <b title="A label runs nothing. It measures this step, and tuning learns from it.">
          <Icon name="label" /> Label
        </b>
        {toggle(true, "Right")}
        {toggle(false, "Wrong")}
        {choices ? (
          <Select
            label="The right choice"
            none="Should be…"
            value=""
            options={choices.map(([choice]) => [choice, choice.trim()])}
            onChange={(choose) => choose && save({ choose })}
          />
        ) : (
          <button type="button" onClick={() => setEditing(true)}>
            Should be…
          </button>
        )}
        {label?.verdict === "corrected" && (
          <button
            type="button"
            class="quiet"
            title="Remove this label"
            onClick={() => save({ remove: true })}
          >
            <LabelTag label={label} /> ×
          </button>
        )}
      </div>
      {editing && (
        <Editor
          run={run}
          call={id}
          label="The right result"
          verb="Save the label"
          hint="Nothing is run."
          action={action}
          submit={(result) => save({ result })}
          close={() => setEditing(false)}
        />
      )}
      <Fault error={notSaved(action.error)} />
    </section>
  );
}

export function LabelTag({ label }: { label: Labelled | null }) {
  if (!label) return null;
  const text = label.verdict === "corrected" ? `should be ${label.expected}` : label.verdict;
  return (
    <span class={`tag ${label.verdict === "right" ? "good" : "error"}`} title={text}>
      {text}
    </span>
  );
}

/** Accept what forks changed, as labels on the calls that they changed. */
export function Accept({ forks, title }: { forks: RunSummary["id"][]; title: string }) {
  const action = useAction();
  const [done, setDone] = useState<string>();
  const accept = () =>
    action.run(async () => {
      await post("/api/labels", {}, { forks });
      setDone(forks.join());
    });
  const saved = done === forks.join();
  return (
    <>
      <button type="button" disabled={action.busy || saved} onClick={accept}>
        <Icon name={saved ? "ok" : "label"} />
        {saved ? "Labelled" : title}
      </button>
      <Fault error={notSaved(action.error)} />
    </>
  );
}
