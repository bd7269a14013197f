export const count = new Intl.NumberFormat("en-US").format;

export const plural = (number: number, noun: string) =>
  `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function duration(seconds: number): string {
  if (seconds < 0.001) return "<1 ms";
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h ${Math.floor((whole % 3600) / 60)}m`;
}

/** How long something took or has taken so far; nothing for what died. */
export function elapsed(what: { status: string; started: number; ended: number | null }): string {
  const end = what.status === "running" ? Date.now() / 1000 : what.ended;
  return end == null ? "" : duration(end - what.started);
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

const full = new Intl.DateTimeFormat(undefined, { dateStyle: "long", timeStyle: "long" });

export const fullMoment = (seconds: number) => full.format(seconds * 1000);

export function moment(seconds: number): string {
  const date = new Date(seconds * 1000);
  const today = date.toDateString() === new Date().toDateString();
  return today ? clock.format(date) : `${day.format(date)}, ${clock.format(date).slice(0, 5)}`;
}

export function percent(share: number, digits = 1): string {
  const least = 10 ** -digits;
  if (share < 1 && share * 100 >= 100 - least / 2) return `>${100 - least}%`;
  return share > 0 && share * 100 < least / 2 ? `<${least}%` : `${(share * 100).toFixed(digits)}%`;
}

export const dollars = (cost: number) => `$${cost < 0.1 ? cost.toPrecision(2) : cost.toFixed(2)}`;

/** `local:Org/Model` is known by its last part. */
export const modelName = (model: string) => model.split(/[\\/]/).findLast(Boolean) ?? "";

export const classes = (...names: unknown[]) => names.filter(Boolean).join(" ");
