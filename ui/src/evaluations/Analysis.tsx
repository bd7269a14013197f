// What a classifier confuses, whether its probabilities can be believed, and when to hand over.
import type { ComponentChildren } from "preact";
import { get } from "../api/http";
import type { Classification, Coverage, Evaluation } from "../api/schema";
import { setQuery, useAddress } from "../lib/address";
import { count, percent, plural } from "../lib/format";
import { useLoad } from "../lib/load";
import { Select } from "../parts/Controls";
import { Empty, Failed } from "../parts/Empty";
import { range } from "../parts/Figures";

const WANTED = ["0.8", "0.9", "0.95", "0.99"];

export function Analysis({ evaluation: { id } }: { evaluation: Evaluation }) {
  const { query } = useAddress();
  const wanted = WANTED.find((each) => each === query.get("accuracy")) ?? "0.95";
  const inputs = { id, column: query.get("column"), accuracy: Number(wanted) };
  const { data, error } = useLoad(() => get("/api/evaluations/{id}/analysis", inputs), [inputs]);
  if (!data) return <Failed title="This cannot be worked out" error={error} />;
  const { classifiers, coverage, column, columns } = data;
  return (
    <div class="scroll">
      <div class="toolbar facts">
        Each choice is checked against
        <Select
          label="The column of labels"
          value={column}
          options={columns}
          onChange={(column) => setQuery({ column })}
        />
      </div>
      {!classifiers.length && !coverage.points.length && (
        <Empty title="Nothing here has a probability">
          <p>No step has this column's values among its choices, and no answer has a confidence.</p>
        </Empty>
      )}
      <div class="cards">
        {classifiers.map((each) => (
          <Matrix key={each.step} id={id} column={column} classifier={each} />
        ))}
        {classifiers.map((each) => (
          <Calibration key={each.step} classifier={each} />
        ))}
        {coverage.points.length > 0 && <Handover coverage={coverage} wanted={wanted} />}
      </div>
    </div>
  );
}

function Matrix({
  id,
  column,
  classifier,
}: {
  id: string;
  column: string;
  classifier: Classification;
}) {
  const { step, matrix, n, accuracy } = classifier;
  const choices = Object.keys(matrix);
  const link = (label: string, chosen: string) =>
    `/evaluations/${id}?${new URLSearchParams({ step, label, chosen, column })}`;
  return (
    <section class={choices.length > 6 ? "card wide" : "card"} aria-label={`Confusion of ${step}`}>
      <h2>
        What <code>{step}</code> confuses
      </h2>
      <p>
        It is right on {percent(accuracy)} of {plural(n, "call")}. Each line is a right answer, and
        each column what was chosen. A cell opens its rows.
      </p>
      <div class="sideways">
        <table class="matrix">
          <thead>
            <tr>
              <td />
              {choices.map((choice) => (
                <th key={choice} scope="col" title={choice}>
                  <span>{choice}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {choices.map((label, line) => {
              const sizes = choices.map((chosen) => matrix[label]?.[chosen] ?? 0);
              const total = sizes.reduce((sum, size) => sum + size, 0);
              return (
                <tr key={label}>
                  <th scope="row" title={label}>
                    {label}
                  </th>
                  {choices.map((chosen, place) => (
                    <td key={chosen} class={line === place ? "right" : "wrong"}>
                      {!!sizes[place] && (
                        <a
                          href={link(label, chosen)}
                          title={`${label}, taken for ${chosen}`}
                          style={{ "--share": `${12 + (48 * sizes[place]) / total}%` }}
                        >
                          {count(sizes[place])}
                        </a>
                      )}
                    </td>
                  ))}
                </tr>
              );
            })}
          </tbody>
        </table>
      </div>
    </section>
  );
}

function Calibration({
  classifier: { step, calibration, calibration_error },
}: {
  classifier: Classification;
}) {
  const most = Math.max(...calibration.map((bin) => bin.n));
  return (
    <section class="card" aria-label={`Calibration of ${step}`}>
      <h2>
        Can <code>{step}</code> be believed?
      </h2>
      <p>
        On the dashed line, it is right as often as it says. It is off by{" "}
        {(calibration_error * 100).toFixed(1)} points on average.
      </p>
      <Chart across="How sure it was">
        <line class="guide" x1={x(0)} y1={y(0)} x2={x(1)} y2={y(1)} />
        {calibration.map(({ low, n, confidence, accuracy }) => (
          <circle key={low} cx={x(confidence)} cy={y(accuracy)} r={3.5 + 6 * Math.sqrt(n / most)}>
            <title>{`${plural(n, "call")}: ${percent(confidence, 0)} sure, ${percent(accuracy, 0)} right`}</title>
          </circle>
        ))}
      </Chart>
    </section>
  );
}

function Handover({ coverage, wanted }: { coverage: Coverage; wanted: string }) {
  const { points, threshold, checked, checked_coverage } = coverage;
  return (
    <section class="card" aria-label="Accuracy against coverage">
      <h2>
        When to hand over to a person
        <Select
          label="Wanted accuracy"
          value={wanted}
          options={WANTED.map((each) => [each, `for ${percent(Number(each), 0)} right`])}
          onChange={(accuracy) => setQuery({ accuracy })}
        />
      </h2>
      <p>
        {threshold == null
          ? "No confidence is high enough for that."
          : `Keep the answers that are at least ${percent(threshold)} sure. `}
        {checked &&
          `On the rows that did not choose that threshold, it keeps ${percent(checked_coverage ?? 0, 0)}, and ${percent(checked.mean, 0)} of those are right (${range(checked)}).`}
      </p>
      <Chart across="Share of rows answered, the surest first">
        <line class="guide" x1={x(0)} x2={x(1)} y1={y(Number(wanted))} y2={y(Number(wanted))} />
        <polyline
          points={points.map((point) => `${x(point.coverage)},${y(point.accuracy)}`).join(" ")}
        />
        {points.map((point) => (
          <circle
            key={point.threshold}
            cx={x(point.coverage)}
            cy={y(point.accuracy)}
            r={points.length > 30 ? 2.5 : 3.5}
          >
            <title>{`At least ${percent(point.threshold)} sure: ${plural(point.n, "row")}, ${percent(point.accuracy, 0)} right`}</title>
          </circle>
        ))}
      </Chart>
    </section>
  );
}

const x = (share: number) => 56 + share * 364;
const y = (share: number) => 200 - share * 188;

/** Accuracy, against another share. */
function Chart({ across, children }: { across: string; children: ComponentChildren }) {
  return (
    <svg class="chart" viewBox="0 0 440 240" role="img" aria-label={`Accuracy, against: ${across}`}>
      <g class="axis">
        {[0, 0.25, 0.5, 0.75, 1].map((share) => (
          <g key={share}>
            <line x1={x(0)} x2={x(1)} y1={y(share)} y2={y(share)} />
            <text x={x(0) - 8} y={y(share) + 4} text-anchor="end">
              {percent(share, 0)}
            </text>
            <text x={x(share)} y={y(0) + 17} text-anchor="middle">
              {percent(share, 0)}
            </text>
          </g>
        ))}
        <text x={x(0.5)} y={236} text-anchor="middle">
          {across}
        </text>
        <text transform={`translate(10 ${y(0.5)}) rotate(-90)`} text-anchor="middle">
          Right
        </text>
      </g>
      {children}
    </svg>
  );
}
