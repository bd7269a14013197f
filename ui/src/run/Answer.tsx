// What a run opens on: its question, its answer, whether that is right, and what it rests on.
import { exported } from "../api/exported";
import type { CallDetail, RunDetail, RunSummary } from "../api/schema";
import { areHits, Hits, Odds } from "../call/Cards";
import { CopyPart } from "../call/Inputs";
import { Section } from "../call/Section";
import { asNumber, asText, entriesOf, Value } from "../call/Value";
import { runLink } from "../lib/address";
import { moment, percent } from "../lib/format";
import { Outcome, Score } from "../parts/Status";

/** Whether the run's result is shown here, as an answer or a conversation. */
export const showsResult = (run: RunDetail, call: CallDetail) =>
  call.row.id === 1 && (run.exchanges.length > 0 || !!asText(call.result));

export function Answer({ run, call }: { run: RunDetail; call: CallDetail }) {
  if (run.exchanges.length) return <Conversation run={run} />;
  const sure = asNumber(run.details.confidence);
  const question = call.args.question ?? Object.values(call.args)[0];
  return (
    <section class="answer-card" aria-label="Answer">
      <CopyPart run={run.id} call={call} what="the result" pick={(whole) => whole.result} />
      {asText(question) && (
        <div class="question">
          <Value value={question} />
        </div>
      )}
      <div class={(asText(call.result)?.text.length ?? 0) > 120 ? "answer long" : "answer"}>
        <Value value={call.result} />
      </div>
      {(typeof sure === "number" || run.verdict) && (
        <div class="facts">
          {typeof sure === "number" && (
            <span class="confidence">
              <span class="meter solid">
                <span style={{ width: `${sure * 100}%` }} />
              </span>
              <b>{percent(sure, 0)}</b> confident
            </span>
          )}
          <Expected run={run} />
        </div>
      )}
    </section>
  );
}

export function Expected({ run: { verdict } }: { run: RunSummary }) {
  return verdict?.expected ? (
    <span class="expected" title={verdict.expected}>
      <Score score={verdict.score} words /> expected <b>{verdict.expected}</b>
    </span>
  ) : null;
}

/** The sources and the actions that came with the answer. */
export function Grounds({ run }: { run: RunDetail }) {
  const { sources, actions } = run.details;
  return (
    <>
      {Array.isArray(sources) && sources.length > 0 && (
        <Section title="Sources">
          {areHits(sources) ? <Hits hits={sources} folded /> : <Value value={sources} />}
        </Section>
      )}
      {entriesOf(actions).length > 0 && (
        <Section title="Actions">
          <Odds value={actions} />
        </Section>
      )}
    </>
  );
}

export function Forks({ run }: { run: RunDetail }) {
  return run.forks.length ? (
    <Section title="Forks and replays">
      <div class="links">
        {run.forks.map((fork) => (
          <a
            key={fork.id}
            href={`/diff/${run.id}/${fork.id}`}
            title={`${fork.change} → ${fork.output}`}
          >
            <span class="name">{fork.change || "replay"}</span>
            <span>
              <span class="arrow">→ </span>
              <Outcome run={fork} />
            </span>
            <span class="number">{moment(fork.started)}</span>
          </a>
        ))}
      </div>
    </Section>
  ) : null;
}

function Conversation({ run }: { run: RunDetail }) {
  return (
    <Section title="Conversation">
      <div class="messages">
        {run.exchanges.flatMap(({ run: id, said, replies }) =>
          [said, ...replies].map((content, index) => (
            <article
              key={`${id} ${index}`}
              class={id === run.id ? "message" : "message earlier"}
              data-role={index ? "assistant" : "user"}
            >
              {!index && !exported && id !== run.id && (
                <header>
                  <a href={runLink(id)}>Open this turn</a>
                </header>
              )}
              <Value value={content} />
            </article>
          )),
        )}
      </div>
    </Section>
  );
}
