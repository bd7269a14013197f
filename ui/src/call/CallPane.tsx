import { useContext, useState } from "preact/hooks";
import type { CallDetail, RunSummary } from "../api/schema";
import { traces } from "../api/traces";
import { runLink } from "../lib/address";
import { count, dollars, elapsed, plural } from "../lib/format";
import { useLoad } from "../lib/load";
import { Copy } from "../parts/Controls";
import { Message } from "../parts/Empty";
import { Icon } from "../parts/Icon";
import { Glyph, Served, Status } from "../parts/Status";
import { areHits, Hits, Note, Probabilities, Traceback } from "./Cards";
import { type Forking, ForkProgress, ResultEditor, useForking } from "./Fork";
import { areMessages, isStep, Memory, Messages } from "./Messages";
import { Section } from "./Section";
import { Code, Prompt, type Span } from "./Text";
import { asText, LoadWhole, Value } from "./Value";

interface Props {
  run: RunSummary;
  showTable?: (name: string) => void;
}

export function CallPane({ id, ...props }: Props & { id: number }) {
  const { run } = props;
  const [wholeOf, setWholeOf] = useState(0);
  const [ended, setEnded] = useState(0);
  const { data: call, error } = useLoad(
    () => (run.calls ? traces.call(run.id, id, wholeOf === id) : undefined),
    [id, wholeOf === id, run.calls > 0],
    run.status === "running" && ended !== id,
  );
  if (call && call.row.status !== "running" && run.status === "running") setEnded(call.row.id);
  return (
    <aside id="call" class="call" aria-label="Selected call" tabIndex={-1} data-own-arrows>
      <LoadWhole.Provider value={() => setWholeOf(id)}>
        {call ? (
          <Call key={call.row.id} call={call} {...props} />
        ) : (
          error && <Message text={error} />
        )}
      </LoadWhole.Provider>
    </aside>
  );
}

function Call({ run, call, showTable }: Props & { call: CallDetail }) {
  const { row, error } = call;
  const { notices, ...fields } = call.fields;
  const { step } = fields;
  if (isStep(step)) delete fields.step;
  if (fields.warning === row.warning) delete fields.warning;
  const forking = useForking(run, row.id);
  const [editing, setEditing] = useState(false);
  const copy = (what: string, pick: (whole: CallDetail) => unknown) => (
    <Copy
      what={what}
      text={async () => {
        const value = pick(call.cut ? await traces.call(run.id, row.id, true) : call);
        return typeof value === "string" ? value : JSON.stringify(value, null, 2);
      }}
    />
  );
  const notes = [notices ?? []].flat().filter((text) => text !== row.warning);
  return (
    <>
      <header>
        <h2>
          <Glyph row={row} />
          <span class="name">{row.name}</span>
          <span class="id">#{row.id}</span>
          <Served row={row} />
          <span class="spacer" />
          {forking.offer && (
            <button
              type="button"
              class="quiet"
              disabled={!forking.start}
              title={forking.offer.refusal ?? "Change this result, and replay the rest"}
              onClick={() => setEditing(true)}
            >
              <Icon name="fork" />
              Edit result
            </button>
          )}
          {!showTable && <a href={runLink(run.id, row.id)}>Open in its run</a>}
          {showTable && (
            <button
              type="button"
              class="quiet"
              title="Every call of this function (t)"
              onClick={() => showTable(row.name)}
            >
              <Icon name="table" />
              All calls
            </button>
          )}
        </h2>
        <div class="facts">
          <Status status={row.status} />
          {elapsed(row) && <span>{elapsed(row)}</span>}
          {call.input_tokens != null && (
            <span>
              {plural(call.input_tokens, "token")} in, {count(call.output_tokens ?? 0)} out
            </span>
          )}
          {!!call.cost && <span>{dollars(call.cost)}</span>}
          {call.model && <span title={call.model}>{call.model}</span>}
        </div>
      </header>
      {error && (
        <Section title="Error" tools={copy("the traceback", (whole) => whole.error?.traceback)}>
          <Traceback error={error} />
        </Section>
      )}
      {row.status === "died" && (
        <Note warning text="The run's process ended while this call was in progress." />
      )}
      {editing && <ResultEditor forking={forking} close={() => setEditing(false)} />}
      {row.status === "ok" && !editing && (
        <Section
          title={call.code ? "Output" : "Result"}
          tools={copy("the result", (whole) => whole.result)}
        >
          <Result call={call} forking={forking} />
        </Section>
      )}
      {row.warning && <Note warning text={row.warning} />}
      <ForkProgress forking={forking} />
      {isStep(step) && (
        <Section title="Memory" tools={copy("the memory", (whole) => whole.fields.step)}>
          <Memory step={step} />
        </Section>
      )}
      {notes.map((text, index) => (
        <Note key={index} text={asText(text)?.text ?? ""} />
      ))}
      {Object.keys(call.args).length > 0 && (
        <Section title="Arguments" tools={copy("the arguments", (whole) => whole.args)}>
          <dl class="arguments">
            {Object.keys(call.args).map((name) => (
              <div key={name}>
                <dt>{name}</dt>
                <dd>
                  <Argument call={call} name={name} />
                </dd>
                {copy(name, (whole) => whole.args[name])}
              </div>
            ))}
          </dl>
        </Section>
      )}
      {Object.keys(fields).length > 0 && (
        <Section title="Fields" tools={copy("the fields", (whole) => whole.fields)}>
          <div class="box">
            <Value value={fields} />
          </div>
        </Section>
      )}
      <Section title="Source" closed={!!row.kind}>
        <SourceCode id={call.function} />
      </Section>
    </>
  );
}

function Result({ call, forking: { start } }: { call: CallDetail; forking: Forking }) {
  if (call.classification) {
    const choose = start && call.row.kind ? (choose: string) => start({ choose }) : undefined;
    return <Probabilities classification={call.classification} choose={choose} />;
  }
  if (areMessages(call.result)) return <Messages messages={call.result} />;
  if (areHits(call.result)) return <Hits hits={call.result} />;
  if (call.row.kind === "search" && String(call.result) === "")
    return <Note text="Nothing found." />;
  return (
    <div class="box">
      <Value value={call.result} />
    </div>
  );
}

function Argument({ call, name }: { call: CallDetail; name: string }) {
  const loadWhole = useContext(LoadWhole);
  const value = call.args[name];
  const [text, spans] = [asText(value), call.interpolations[name] as Span[] | undefined];
  if (name === "code" && call.code) return <Code tokens={call.code} />;
  if (text && (spans || name === "prompt")) {
    return <Prompt {...text} spans={spans} loadWhole={loadWhole} />;
  }
  if (areMessages(value)) return <Messages messages={value} />;
  if (areHits(value)) return <Hits hits={value} />;
  // A long text scrolls in a box, so that the arguments after it stay within reach.
  return text && (text.text.length > 1000 || text.text.split("\n").length > 16) ? (
    <div class="box prompt">
      <Value value={value} />
    </div>
  ) : (
    <Value value={value} />
  );
}

function SourceCode({ id }: { id: number }) {
  const { data: source } = useLoad(() => traces.source(id), [id]);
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
