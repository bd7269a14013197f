// What a call was given: its values by name and, for a step, what the model was really shown.
import { useContext } from "preact/hooks";
import type { CallDetail } from "../api/schema";
import { traces } from "../api/traces";
import { Copy } from "../parts/Controls";
import { areHits, Hits, Note, Odds } from "./Cards";
import { areMessages, Messages } from "./Messages";
import { Section } from "./Section";
import { Code, Prompt, type Span } from "./Text";
import { asJson, asText, isFields, LoadWhole, Value } from "./Value";

type Pick = (whole: CallDetail) => unknown;

/** A declared step's inputs, if this is its model call. */
export const stepInputs = ({ row, args }: CallDetail) =>
  row.kind === "model" && "instructions" in args && isFields(args.inputs) ? args.inputs : undefined;

export function CopyPart(props: { run: string; call: CallDetail; what: string; pick: Pick }) {
  const { run, call } = props;
  async function text() {
    const value = props.pick(call.cut ? await traces.call(run, call.row.id, true) : call);
    return typeof value === "string" ? value : asJson(value);
  }
  return <Copy what={props.what} text={text} />;
}

export function Named(props: {
  run: string;
  call: CallDetail;
  title: string;
  closed?: boolean;
  pick: Pick;
}) {
  const { run, call, title, pick } = props;
  const values = pick(call) as Record<string, unknown>;
  if (!Object.keys(values).length) return null;
  const copy = (what: string, pick: Pick) => <CopyPart {...{ run, call, what, pick }} />;
  return (
    <Section title={title} closed={props.closed} tools={copy(`the ${title.toLowerCase()}`, pick)}>
      <dl class="arguments">
        {Object.entries(values).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              <Argument call={call} name={name} value={value} />
            </dd>
            {copy(name, (whole) => (pick(whole) as typeof values)[name])}
          </div>
        ))}
      </dl>
    </Section>
  );
}

/** The thoughts, the tuning's changes and the prompt of a model call. */
export function Rendering({ run, call }: { run: string; call: CallDetail }) {
  const { thoughts, tuning } = call.fields;
  const name = ["messages", "prompt"].find((each) => each in call.fields);
  return (
    <>
      {!!asText(thoughts)?.text && (
        <Section title="Thoughts">
          <div class="box prompt thoughts">
            <Value value={thoughts} />
          </div>
        </Section>
      )}
      {isFields(tuning) && (
        <Section title="Changed by the tuning">
          {[tuning.changes].flat().map((change, index) => (
            <Note key={index} text={asText(change)?.text ?? ""} />
          ))}
          {"raw" in tuning && <Untuned raw={tuning.raw} />}
        </Section>
      )}
      {name && (
        <Section
          title="Prompt"
          tools={
            <CopyPart
              run={run}
              call={call}
              what="the prompt"
              pick={(whole) => whole.fields[name]}
            />
          }
        >
          <Argument call={call} name={name} value={call.fields[name]} />
        </Section>
      )}
    </>
  );
}

function Untuned({ raw }: { raw: unknown }) {
  const odds = isFields(raw) && (raw.probabilities ?? raw);
  return (
    <>
      <p class="facts">What the model itself gave:</p>
      <Odds value={odds || raw} />
    </>
  );
}

export const RENDERED = ["thoughts", "tuning", "messages", "prompt"];

function Argument({ call, name, value }: { call: CallDetail; name: string; value: unknown }) {
  const loadWhole = useContext(LoadWhole);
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
