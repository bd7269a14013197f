// One run, embedded in the page by `ice export --html`.
import type { CallDetail, FunctionCount, Outline, RunDetail, Source } from "./schema";
import type { Traces } from "./traces";

interface Export {
  run: RunDetail;
  outline: Outline;
  errors: number[];
  functions: FunctionCount[];
  sources: Record<number, Source>;
  calls: CallDetail[];
}

function read(): Export | undefined {
  const [run, shared] = ["run", "texts"].map((id) => document.getElementById(id)?.textContent);
  if (!run || !shared) return undefined;
  const texts: string[] = JSON.parse(shared);
  if (!texts.length) return JSON.parse(run);
  return JSON.parse(run, (_, value) => (value?.$ice === "shared" ? texts[value.index] : value));
}

export const exported = read();

export function fromExport(data: Export): Traces {
  const calls = new Map(data.calls.map((call) => [call.row.id, call]));
  const find = (id: number) => {
    const call = calls.get(id);
    if (!call) throw new Error(`This run has no call ${id}.`);
    return call;
  };
  return {
    run: async () => data.run,
    outline: async () => data.outline,
    rows: async (_, ids) => ids.map((id) => find(id).row),
    call: async (_, id) => find(id),
    source: async (id) => data.sources[id] as Source,
    errors: async () => data.errors,
    functions: async () => data.functions,
    search: async (_, query) =>
      data.calls
        .filter(({ row, args, result, error }) =>
          holds([row.name, args, result, error?.type, error?.message], query.toLowerCase()),
        )
        .map((call) => call.row.id),
    table: async (_, name, { sort = "id", descending }) => {
      const chosen = data.calls.filter((call) => call.row.name === name);
      const columns = [...new Set(chosen.flatMap((call) => Object.keys(call.row.cells)))];
      const keyed = chosen.map((call) => ({ id: call.row.id, key: sortKey(call, sort) }));
      keyed.sort((a, b) => compare(a.key, b.key) * (descending ? -1 : 1));
      return { columns, ids: keyed.map((call) => call.id) };
    },
  };
}

function holds(value: unknown, query: string): boolean {
  if (value == null) return false;
  if (typeof value !== "object") return String(value).toLowerCase().includes(query);
  return Object.entries(value).some(
    ([key, item]) => (!Array.isArray(value) && holds(key, query)) || holds(item, query),
  );
}

function sortKey({ row, args, result }: CallDetail, sort: string): unknown {
  if (sort.startsWith("args.")) return args[sort.slice("args.".length)];
  const duration = row.ended && row.ended - row.started;
  return { id: row.id, result, duration, tokens: row.tokens }[sort];
}

function compare(a: unknown, b: unknown): number {
  if (typeof a === "number" && typeof b === "number") return a - b;
  const text = (value: unknown) =>
    typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);
  return text(a).localeCompare(text(b));
}
