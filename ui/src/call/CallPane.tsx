import { useRef, useState } from "preact/hooks";
import { exported } from "../api/exported";
import type { CallDetail, RunDetail } from "../api/schema";
import { traces } from "../api/traces";
import { LabelBar } from "../labels/LabelBar";
import { runLink, stepLink } from "../lib/address";
import { count, dollars, elapsed, modelName, plural } from "../lib/format";
import { useLoad } from "../lib/load";
import { useKeptScroll } from "../lib/place";
import { Message } from "../parts/Empty";
import { Icon } from "../parts/Icon";
import { Glyph, Served, Status } from "../parts/Status";
import { Answer, Forks, Grounds, showsResult } from "../run/Answer";
import { Note, Probabilities, Result, Traceback } from "./Cards";
import { Editor } from "./Editor";
import { ForkProgress, useForking } from "./Fork";
import { CopyPart, Named, RENDERED, Rendering, stepInputs } from "./Inputs";
import { isStep, Memory } from "./Messages";
import { Section } from "./Section";
import { Code } from "./Text";
import { asText, LoadWhole } from "./Value";

interface Props {
  run: RunDetail;
  showTable?: (name: string) => void;
}

export function CallPane({ id, ...props }: Props & { id: number }) {
  const { run } = props;
  const [wholeOf, setWholeOf] = useState(0);
  const [ended, setEnded] = useState(0);
  async function load() {
    if (!run.calls) return undefined;
    const call = await traces.call(run.id, id, wholeOf === id);
    const inner = call.model_call && (await traces.call(run.id, call.model_call, wholeOf === id));
    return { call, asked: inner || call };
  }
  const live = run.status === "running" && ended !== id;
  const { data, error } = useLoad(load, [run.id, id, wholeOf === id, run.calls > 0], live);
  const row = data?.call.row;
  if (row && row.status !== "running" && run.status === "running") setEnded(row.id);
  const pane = useRef<HTMLElement>(null);
  useKeptScroll(pane, "pane", row && String(row.id));
  return (
    <aside
      id="call"
      class="call"
      aria-label="Selected call"
      tabIndex={-1}
      ref={pane}
      data-own-arrows
    >
      <LoadWhole.Provider value={() => setWholeOf(id)}>
        {data ? <Call key={row?.id} {...data} {...props} /> : error && <Message text={error} />}
      </LoadWhole.Provider>
    </aside>
  );
}

/** `asked` is a declared step's model call, which is shown with it; else it is the call itself. */
function Call({ run, call, asked, showTable }: Props & { call: CallDetail; asked: CallDetail }) {
  const { row, error } = call;
  const { step, notices } = call.fields;
  const odds = call.classification ?? asked.classification;
  const forking = useForking(run, asked.row.id);
  const [editing, setEditing] = useState(false);
  const part = { run: run.id, call };
  const isAnswer = showsResult(run, call);
  const isTurn = isAnswer && run.exchanges.length > 0;
  const isModel = asked.row.kind === "model";
  const shown = [
    "notices",
    ...(isStep(step) ? ["step"] : []),
    ...(row.kind === "model" ? RENDERED : []),
  ];
  if (call.fields.warning === row.warning) shown.push("warning");
  const notes = [notices ?? []].flat().filter((text) => text !== row.warning);
  const choose =
    forking.start && asked.row.kind ? (choose: string) => forking.start?.({ choose }) : undefined;
  return (
    <>
      <header>
        <h2>
          <Glyph row={row} />
          <span class="name" title={row.name}>
            {row.name}
          </span>
          <span class="id">#{row.id}</span>
          <Served row={asked.row} />
          <span class="spacer" />
          {forking.offer && (
            <button
              type="button"
              class="quiet"
              disabled={!forking.start}
              title={forking.offer.refusal ?? "Fork: change this result, and replay the rest"}
              onClick={() => setEditing(true)}
            >
              <Icon name="fork" />
              Edit result
            </button>
          )}
          {showTable ? (
            <button
              type="button"
              class="quiet"
              title="Every call of this function (t)"
              onClick={() => showTable(row.name)}
            >
              <Icon name="table" />
              All calls
            </button>
          ) : (
            <a href={runLink(run.id, row.id)}>Open in its run</a>
          )}
        </h2>
        <Facts call={call} asked={asked} />
      </header>
      {error && (
        <Section
          title="Error"
          tools={
            <CopyPart {...part} what="the traceback" pick={(whole) => whole.error?.traceback} />
          }
        >
          <Traceback error={error} />
        </Section>
      )}
      {row.status === "died" && (
        <Note warning text="The run's process ended while this call was in progress." />
      )}
      {editing && (
        <Section title="Fork with another result">
          <Editor
            run={run.id}
            call={asked.row.id}
            label="The result to use"
            verb="Run the fork"
            hint="The original run is kept."
            action={forking.action}
            submit={(result) => forking.start?.({ result })}
            close={() => setEditing(false)}
          />
        </Section>
      )}
      {isAnswer && !editing && <Answer run={run} call={call} />}
      {row.status === "ok" && !editing && (!isAnswer || isTurn || odds) && (
        <Section
          title={call.code ? "Output" : "Result"}
          closed={isTurn}
          tools={<CopyPart {...part} what="the result" pick={(whole) => whole.result} />}
        >
          {odds ? <Probabilities classification={odds} choose={choose} /> : <Result call={call} />}
        </Section>
      )}
      {asked.row.warning && <Note warning text={asked.row.warning} />}
      <ForkProgress forking={forking} />
      {notes.map((text, index) => (
        <Note key={index} text={asText(text)?.text ?? ""} />
      ))}
      {row.id === 1 && <Grounds run={run} />}
      {!exported &&
        !editing &&
        row.status === "ok" &&
        (asked.step || (row.id === 1 && !isTurn)) && <LabelBar run={run.id} call={asked} />}
      {row.id === 1 && <Forks run={run} />}
      {isStep(step) && (
        <Section
          title="Memory"
          tools={<CopyPart {...part} what="the memory" pick={(whole) => whole.fields.step} />}
        >
          <Memory step={step} />
        </Section>
      )}
      {stepInputs(asked) && <Named run={run.id} call={asked} title="Inputs" pick={stepInputs} />}
      {isModel && <Rendering run={run.id} call={asked} />}
      <Named
        {...part}
        title="Arguments"
        closed={!!stepInputs(asked) || isTurn}
        pick={(whole) => whole.args}
      />
      <Named
        {...part}
        title="Fields"
        pick={({ fields }) =>
          Object.fromEntries(Object.entries(fields).filter(([name]) => !shown.includes(name)))
        }
      />
      <Section title="Source" closed={!!row.kind || isAnswer}>
        <SourceCode id={call.function} />
      </Section>
    </>
  );
}

function Facts({ call: { row }, asked }: { call: CallDetail; asked: CallDetail }) {
  return (
    <div class="facts">
      <Status status={row.status} />
      {elapsed(row) && <span>{elapsed(row)}</span>}
      {asked.input_tokens != null && (
        <span>
          {plural(asked.input_tokens, "token")} in, {count(asked.output_tokens ?? 0)} out
        </span>
      )}
      {!!asked.cost && <span>{dollars(asked.cost)}</span>}
      {asked.model && <span title={asked.model}>{modelName(asked.model)}</span>}
      {asked.step && !exported && <a href={stepLink(asked.step)}>This step in all runs</a>}
    </div>
  );
}

function SourceCode({ id }: { id: number }) {
  const { data: source } = useLoad(() => traces.source(id), [id], false);
  if (!source) return null;
  if (!source.tokens.length) return <Note text="Python could not find this function's source." />;
  return (
    <>
      <Code tokens={source.tokens} />
      <div class="facts">
        <span title={source.file ?? undefined}>
          {source.file?.split(/[\\/]/).at(-1)}, line {source.line}
        </span>
      </div>
    </>
  );
}
