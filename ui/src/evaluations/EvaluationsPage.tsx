import { useState } from "preact/hooks";
import { get } from "../api/http";
import { go, openRow, setQuery, useAddress } from "../lib/address";
import { count, elapsed, moment, percent } from "../lib/format";
import { useRowKeys } from "../lib/keys";
import { useLoad, useTitle } from "../lib/load";
import { offsetOf, PAGE_SIZE, Pager, Select } from "../parts/Controls";
import { Empty, Failed } from "../parts/Empty";
import { Status } from "../parts/Status";
import { Plot } from "./Plot";
import { modelName, range, rowsDone, Whisker } from "./parts";

export function EvaluationsPage() {
  const { query } = useAddress();
  const [offset, dataSet] = [offsetOf(query), query.get("data") ?? ""];
  const load = () => get("/api/evaluations", { offset, limit: PAGE_SIZE });
  const { data, error } = useLoad(load, [offset], true);
  const [ticked, setTicked] = useState<string[]>([]);
  useTitle("Evaluations");
  useRowKeys();

  if (!data) return <Failed title="The evaluations cannot be read" error={error} />;
  if (!data.total) {
    return (
      <Empty title="No evaluations yet">
        <p>Score a recipe on a file of questions and answers, and watch it here.</p>
        <pre>ice eval dispatch questions.csv</pre>
      </Empty>
    );
  }
  const shown = data.evaluations.filter((each) => !dataSet || each.data === dataSet);
  const tick = (id: string) =>
    setTicked(
      ticked.includes(id) ? ticked.filter((each) => each !== id) : [...ticked, id].slice(-2),
    );
  const olderFirst = data.evaluations.filter(({ id }) => ticked.includes(id)).reverse();
  return (
    <main class="page">
      <div class="toolbar">
        <Select
          label="Data set"
          none="All data sets"
          value={dataSet}
          options={[...new Set(data.evaluations.map((each) => each.data))].filter(Boolean)}
          onChange={(data) => setQuery({ data })}
        />
        <button
          type="button"
          class={olderFirst.length === 2 ? "primary" : ""}
          disabled={olderFirst.length < 2}
          onClick={() => go(`/evaluations/${olderFirst.map(({ id }) => id).join("/")}`)}
        >
          Compare
        </button>
        {olderFirst.length < 2 && <span class="facts">Tick two to compare them</span>}
        <span class="spacer" />
        <Pager offset={offset} total={data.total} />
      </div>
      <div class="scroll">
        <Plot evaluations={shown} />
        <table class="list">
          <thead>
            <tr>
              <th class="w-xs" aria-label="Compare" />
              <th class="w-m">Status</th>
              <th>Recipe</th>
              <th>Data</th>
              <th>Model</th>
              <th class="w-s number">Score</th>
              <th class="w-l">95% interval</th>
              <th class="w-m number">Rows</th>
              <th class="w-m number">Tokens a row</th>
              <th class="w-m number">Started</th>
              <th class="w-s number">Time</th>
            </tr>
          </thead>
          <tbody>
            {shown.map((each) => (
              <tr key={each.id} onClick={openRow(`/evaluations/${each.id}`)}>
                <td>
                  <label>
                    <input
                      type="checkbox"
                      aria-label={`Compare ${each.name} ${each.id}`}
                      checked={ticked.includes(each.id)}
                      onChange={() => tick(each.id)}
                    />
                  </label>
                </td>
                <td>
                  <Status status={each.status} />
                </td>
                <td>
                  <a class="row-link name" href={`/evaluations/${each.id}`}>
                    {each.name}
                  </a>
                </td>
                <td title={each.data}>{each.data}</td>
                <td title={each.model}>{modelName(each.model)}</td>
                <td class="number">{each.score && <b>{percent(each.score.mean)}</b>}</td>
                <td title={each.score ? range(each.score) : undefined}>
                  {each.score && <Whisker score={each.score} />}
                </td>
                <td class="number">{rowsDone(each)}</td>
                <td class="number">{count(Math.round(each.tokens_per_row))}</td>
                <td class="number">{moment(each.started)}</td>
                <td class="number">{elapsed(each)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </main>
  );
}
