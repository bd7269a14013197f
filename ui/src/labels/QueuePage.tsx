// A step's calls that have no label, least sure first, worked by keyboard.
import { useRef, useState } from "preact/hooks";
import { get } from "../api/http";
import type { CallDetail, LabelRequest, StepRow } from "../api/schema";
import { traces } from "../api/traces";
import { Result } from "../call/Cards";
import { Editor } from "../call/Editor";
import { Named, stepInputs } from "../call/Inputs";
import { LoadWhole } from "../call/Value";
import { runLink, stepLink, useAddress } from "../lib/address";
import { classes, count, percent } from "../lib/format";
import { useKeys } from "../lib/keys";
import { type Action, useAction, useLoad, useTitle } from "../lib/load";
import { useKept } from "../lib/place";
import { Empty, Failed, Fault } from "../parts/Empty";
import { Icon } from "../parts/Icon";
import { LabelTag, notSaved, saveLabel } from "./LabelBar";

const AHEAD = 20;

type Verdict = Partial<LabelRequest>;
type Passed = { row: StepRow; said?: string };

const keyOf = (row: StepRow) => `${row.run} ${row.call.id}`;

export function QueuePage({ name }: { name: string }) {
  const part = useAddress().query.get("part") ?? "";
  const [passed, setPassed] = useKept<Passed[]>("passed", []);
  const skipped = passed.filter((each) => !each.said).length;
  const inputs = {
    name,
    part,
    show: "unlabelled",
    sort: "confidence",
    descending: false,
    limit: Math.min(1000, AHEAD + skipped),
  } as const;
  const { data, error } = useLoad(() => get("/api/steps/{name}/calls", inputs), [inputs]);
  const action = useAction();
  useTitle(`Label ${name}`);

  // The call in sight stays there until it is dealt with, whatever arrives meanwhile.
  const current = useRef<StepRow | undefined>(undefined);
  const gone = new Set(passed.map((each) => keyOf(each.row)));
  if (!current.current || gone.has(keyOf(current.current))) {
    current.current = data?.rows.find((row) => !gone.has(keyOf(row)));
  }
  const row = current.current;
  const last = passed.at(-1);
  const save = (verdict: Verdict, said: string) =>
    row &&
    action.run(async () => {
      await saveLabel(row.run, row.call.id, verdict);
      setPassed((all) => [...all, { row, said }]);
    });
  const skip = () => row && !action.busy && setPassed((all) => [...all, { row }]);
  const undo = () =>
    last &&
    action.run(async () => {
      if (last.said) await saveLabel(last.row.run, last.row.call.id, { remove: true });
      current.current = last.row;
      setPassed((all) => all.slice(0, -1));
    });
  useKeys({ u: undo, s: skip });

  if (!data) return <Failed title="This step's calls cannot be read" error={error} />;
  return (
    <main class="page">
      <div class="toolbar">
        <a href={stepLink(name)} class="name">
          {name}
        </a>
        <output class="facts">
          <span>
            <b>{count(passed.length - skipped)}</b> labelled
          </span>
          <span>
            <b>{count(data.total)}</b> left
            {data.rows[0]?.confidence != null && ", least sure first"}
          </span>
        </output>
        <span class="spacer" />
        {last && <span class="last">Last: {last.said ?? "skipped"}</span>}
        <button type="button" disabled={!last} onClick={undo}>
          Undo <kbd>u</kbd>
        </button>
        <button type="button" disabled={!row} onClick={skip}>
          Skip <kbd>s</kbd>
        </button>
      </div>
      {row ? (
        <Card key={keyOf(row)} row={row} action={action} save={save} />
      ) : (
        <Empty title="Nothing is left to label">
          <Fault error={action.error} />
          <p>
            See <a href={stepLink(name)}>how often this step is right</a>, or tune it from an{" "}
            <a href="/evaluations">evaluation</a>.
          </p>
        </Empty>
      )}
    </main>
  );
}

interface Judging {
  row: StepRow;
  action: Action;
  save: (verdict: Verdict, said: string) => void;
}

function Card(props: Judging) {
  const { row } = props;
  const [whole, setWhole] = useState(false);
  const { data: call, error } = useLoad(
    () => traces.call(row.run, row.call.id, whole),
    [whole],
    false,
  );
  // Another tab may label this call, or its run may be pruned, while it is in sight.
  const labels = useLoad(() => get("/api/runs/{run}/labels", { run: row.run }), []);
  const label = labels.data?.find((each) => each.call === row.call.id);
  if (!call || (labels.error && !labels.data)) {
    return <Failed title="This call is not here" error={error ?? labels.error} />;
  }
  const given = ({ args }: CallDetail) => {
    const asked = ["prompt", "messages"].filter((name) => name in args);
    return asked.length ? Object.fromEntries(asked.map((name) => [name, args[name]])) : args;
  };
  return (
    <div class="queue">
      <LoadWhole.Provider value={() => setWhole(true)}>
        <div class="call">
          <h1 title={row.question}>{row.question}</h1>
          <a href={runLink(row.run, row.call.id)}>Open in its run</a>{" "}
          <LabelTag label={label ?? null} />
          <Named
            run={row.run}
            call={call}
            title="Inputs"
            pick={stepInputs(call) ? stepInputs : given}
          />
        </div>
        <Judge {...props} call={call} />
      </LoadWhole.Provider>
    </div>
  );
}

function Judge({ row, call, action, save }: Judging & { call: CallDetail }) {
  const [editing, setEditing] = useState(false);
  const [sought, setSought] = useState("");
  const field = useRef<HTMLInputElement>(null);
  const ranked = [...(call.classification?.choices ?? [])].sort((a, b) => b[1] - a[1]);
  const offered = ranked.filter(([choice]) => choice.toLowerCase().includes(sought.toLowerCase()));
  const choose = (choice?: string) => () => choice && save({ choose: choice }, choice.trim());
  const [right, wrong] = [
    () => save({ right: true }, "right"),
    () => save({ right: false }, "wrong"),
  ];
  const edit = () => (ranked.length ? field.current?.focus() : setEditing(true));
  useKeys({
    y: right,
    n: wrong,
    "e /": edit,
    ...Object.fromEntries(
      offered.slice(0, 9).map(([choice], index) => [index + 1, choose(choice)]),
    ),
  });
  return (
    <section class="call judge" aria-label="Label">
      <h2>Is this right?</h2>
      {ranked.length ? <p class="gave">{ranked[0]?.[0].trim()}</p> : <Result call={call} />}
      <div class="actions">
        <button type="button" class="right" onClick={right}>
          <Icon name="ok" /> Right <kbd>y</kbd>
        </button>
        <button type="button" class="wrong" onClick={wrong}>
          <Icon name="error" /> Wrong <kbd>n</kbd>
        </button>
        {!ranked.length && (
          <button type="button" onClick={edit}>
            Should be… <kbd>e</kbd>
          </button>
        )}
      </div>
      <Fault error={notSaved(action.error)} />
      {editing && (
        <Editor
          run={row.run}
          call={row.call.id}
          label="The right result"
          verb="Save the label"
          hint="Nothing is run."
          action={action}
          submit={(result) => save({ result }, "corrected")}
          close={() => setEditing(false)}
        />
      )}
      {ranked.length > 0 && <h3>Or say what it should be</h3>}
      {ranked.length > 9 && (
        <label class="search-box">
          <Icon name="search" />
          <input
            ref={field}
            aria-label="Find a choice"
            placeholder={`Find one of ${ranked.length} choices`}
            value={sought}
            onInput={(event) => setSought(event.currentTarget.value)}
            onKeyDown={(event) => {
              if (event.key === "Enter") choose(offered[0]?.[0])();
              if (event.key === "Escape") event.currentTarget.blur();
            }}
          />
          <kbd>e</kbd>
        </label>
      )}
      <div class="choices numbered">
        {offered.map(([choice, probability], index) => (
          <button
            type="button"
            key={choice}
            class={classes("choice", choice === ranked[0]?.[0] && "best")}
            onClick={choose(choice)}
          >
            <span>{index < 9 && <kbd>{index + 1}</kbd>}</span>
            <span class="label">{choice.trim()}</span>
            <span class="meter">
              <span style={{ width: `${probability * 100}%` }} />
            </span>
            <span class="number">{percent(probability)}</span>
          </button>
        ))}
      </div>
    </section>
  );
}
