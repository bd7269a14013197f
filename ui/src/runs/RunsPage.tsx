import { useEffect, useState } from "preact/hooks";
import { get } from "../api/http";
import type { RunSummary } from "../api/schema";
import { openRow, runLink, setQuery, useAddress } from "../lib/address";
import { count, elapsed, fullMoment, moment } from "../lib/format";
import { useRowKeys } from "../lib/keys";
import { useLoad, useNow, useSettled, useTitle } from "../lib/load";
import { offsetOf, PAGE_SIZE, Pager, SearchBox, Select } from "../parts/Controls";
import { Empty, Failed } from "../parts/Empty";
import { STATUSES, Status } from "../parts/Status";

const ROW_HEIGHT = 30;

export function RunsPage() {
  const { query } = useAddress();
  const [text, name, conversation] = [query.get("q"), query.get("name"), query.get("conversation")];
  const status = STATUSES.find((each) => each === query.get("status"));
  const [q, offset] = [useSettled(text ?? ""), offsetOf(query)];
  const filters = { q, name, status, conversation, offset, limit: PAGE_SIZE };
  const { data, error } = useLoad(() => get("/api/runs", filters), Object.values(filters), true);
  const total = data?.total;
  const names = useLoad(() => (total ? get("/api/recipes") : undefined), [total]).data;
  const filter = (key: string) => (value: string) => setQuery({ [key]: value, offset: undefined });
  useTitle("Runs");
  useRowKeys();
  useNow(!!data?.runs.some((run) => run.status === "running"));

  if (!data) return <Failed title="The runs cannot be read" error={error} />;
  if (data.empty) return <FirstRun />;
  return (
    <main class="page">
      <div class="toolbar">
        <SearchBox label="Search questions and answers" value={text ?? ""} onInput={filter("q")} />
        <Select
          label="Recipe"
          none="All recipes"
          value={name ?? ""}
          options={names ?? (name ? [name] : [])}
          onChange={filter("name")}
        />
        <Select
          label="Status"
          none="Any status"
          value={status ?? ""}
          options={STATUSES}
          onChange={filter("status")}
        />
        {conversation && (
          <button type="button" onClick={() => filter("conversation")("")}>
            Conversation {conversation} ×
          </button>
        )}
        <span class="spacer" />
        <Pager offset={offset} total={data.total} />
      </div>
      <div class="scroll" key={offset}>
        <RunsTable runs={data.runs} />
        {!data.runs.length && <Empty title="No run matches" home />}
      </div>
    </main>
  );
}

function RunsTable({ runs }: { runs: RunSummary[] }) {
  // The rows in sight are painted before the rest are made.
  const [drawn, setDrawn] = useState(Math.ceil(innerHeight / ROW_HEIGHT));
  useEffect(() => setDrawn(PAGE_SIZE), []);
  return (
    <table class="list">
      <thead>
        <tr>
          <th class="w-m">Status</th>
          <th class="w-l">Recipe</th>
          <th class="w-wide">Question</th>
          <th>Answer</th>
          <th class="w-m number">Started</th>
          <th class="w-s number">Time</th>
          <th class="w-s number">Calls</th>
          <th class="w-s number">Tokens</th>
        </tr>
      </thead>
      <tbody>
        {runs.slice(0, drawn).map((run) => (
          <tr key={run.id} onClick={openRow(runLink(run.id))}>
            <td>
              <Status status={run.status} />
            </td>
            <td>
              <a class="row-link name" href={runLink(run.id)}>
                {run.name}
              </a>
              {run.origin && <span class="tag">{run.forked ? "fork" : "replay"}</span>}
              {run.imported && <span class="tag">imported</span>}
            </td>
            <td title={run.input}>{run.input}</td>
            <td title={run.output} class={`outcome ${run.status}`}>
              {run.output}
            </td>
            <td class="number" title={fullMoment(run.started)}>
              {moment(run.started)}
            </td>
            <td class="number">{elapsed(run)}</td>
            <td class="number">{count(run.calls)}</td>
            <td class="number">{count(run.input_tokens + run.output_tokens)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function FirstRun() {
  return (
    <Empty title="No runs yet">
      <p>Make one in another terminal, and it will appear here as it goes.</p>
      <pre>ice ask "What is sqrt(2^8)?"</pre>
      <p>
        If your runs are in another folder, name it: <code>ice view --traces FOLDER</code>
      </p>
    </Empty>
  );
}
