import type { Interval } from "../api/schema";
import { percent } from "../lib/format";

export const range = ({ low, high }: Interval) => `${percent(low, 0)} to ${percent(high, 0)}`;

export const points = (share: number) =>
  `${share < 0 ? "−" : "+"}${Math.abs(share * 100).toFixed(1)}`;

/** A score on a line from 0 to 100%, within its interval. */
export function Whisker({ score: { mean, low, high } }: { score: Interval }) {
  return (
    <span class="whisker">
      <span style={{ left: `${low * 100}%`, width: `${(high - low) * 100}%` }} />
      <i style={{ left: `${mean * 100}%` }} />
    </span>
  );
}

export function Stat(props: { title: string; value: string; note?: string; tone?: string }) {
  return (
    <div class="stat">
      <dt>{props.title}</dt>
      <dd>
        <strong class={props.tone}>{props.value}</strong> {props.note}
      </dd>
    </div>
  );
}
