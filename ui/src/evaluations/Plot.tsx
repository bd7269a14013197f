import type { Evaluation } from "../api/schema";
import { count, percent } from "../lib/format";
import { range } from "../parts/Figures";

const [TOP, BOTTOM] = [12, 152];
const COLOURS = 5;

const series = ({ data, scorer }: Evaluation) => `${data || "rows from Python"}, by ${scorer}`;

/** Score against tokens: up and to the left is better. A colour is a data set and scorer. */
export function Plot({ evaluations }: { evaluations: Evaluation[] }) {
  const scored = evaluations.flatMap(({ score, ...rest }) => (score ? [{ ...rest, score }] : []));
  if (scored.length < 2) return null;
  const most = Math.max(10, ...scored.map((each) => each.tokens_per_row)) * 1.12;
  const unit = 10 ** Math.floor(Math.log10(most / 2));
  const step = unit * ([1, 2, 5].find((times) => most / (unit * times) <= 8) ?? 10);
  const ticks = Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => index * step);
  const dataSets = [...new Set(scored.map((each) => series(each)))];
  const colour = (data: string) => `series part-${dataSets.indexOf(data) % COLOURS}`;
  const x = (tokens: number) => `${(tokens / most) * 100}%`;
  const y = (score: number) => BOTTOM - score * (BOTTOM - TOP);

  // A name that would land on another is left to the point's tooltip.
  const labelled: typeof scored = [];
  for (const each of scored) {
    const collides = labelled.some(
      (other) =>
        Math.abs(other.tokens_per_row - each.tokens_per_row) < most * 0.07 &&
        Math.abs(y(other.score.mean) - y(each.score.mean)) < 12,
    );
    if (!collides) labelled.push(each);
  }
  return (
    <figure class="plot">
      <figcaption class="facts">
        <b>Score against tokens a row</b>
        <span>with 95% intervals</span>
        <span class="spacer" />
        {dataSets.map((data) => (
          <span key={data} class={colour(data)}>
            {data}
          </span>
        ))}
      </figcaption>
      <svg height={BOTTOM + 24} aria-label="Score against tokens a row">
        {[0, 0.25, 0.5, 0.75, 1].map((score) => (
          <g key={score} class="axis">
            <line x1="0" x2="100%" y1={y(score)} y2={y(score)} />
            <text x={-8} y={y(score) + 4} text-anchor="end">
              {percent(score, 0)}
            </text>
          </g>
        ))}
        {ticks.map((tokens) => (
          <text key={tokens} class="axis" x={x(tokens)} y={BOTTOM + 18} text-anchor="middle">
            {count(tokens)}
          </text>
        ))}
        {scored.map((each) => {
          const [at, { score }] = [x(each.tokens_per_row), each];
          return (
            <a key={each.id} href={`/evaluations/${each.id}`} class={colour(series(each))}>
              <title>{`${each.name}, ${each.model}: ${percent(score.mean)} (${range(score)})`}</title>
              <line x1={at} x2={at} y1={y(score.low)} y2={y(score.high)} />
              <circle cx={at} cy={y(score.mean)} r={4.5} />
              {labelled.includes(each) && (
                <text x={at} dx={10} y={y(score.mean) + 4}>
                  {each.name}
                </text>
              )}
            </a>
          );
        })}
      </svg>
    </figure>
  );
}
