// One run, embedded in the page by `ice export --html`.
import { wordsOf } from "../lib/search";
import type { CallDetail, FunctionCount, Outline, RunDetail, Source } from "./schema";
import type { Traces } from "./traces";

interface Export {
  run: RunDetail;
  outline: Outline;
  errors: number[];
  functions: FunctionCount[];
  sources: Record<number, Source>;
  calls: CallDetail[];
  tables: { name: string; columns: string[]; orders: Record<string, number[][]> }[];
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
    search: async (_, query) => {
      const words = wordsOf(query);
      const holds = ({ row, args, result, error, fields }: CallDetail) => {
        const isRecord = result?.constructor === Object && !("$ice" in (result as object));
        const keys = isRecord ? Object.keys(result as object) : [];
        const text = texts([row.name, args, keys, result, error?.type, error?.message, fields]);
        return words.every((word) => text.includes(word));
      };
      return data.calls.filter(holds).map((call) => call.row.id);
    },
    table: async (_, name, { sort = "id", descending }) => {
      const { columns = [], orders = {} } = data.tables.find((table) => table.name === name) ?? {};
      return { columns, ids: (orders[sort] ?? orders.id)?.[descending ? 1 : 0] ?? [] };
    },
  };
}

function texts(value: unknown): string {
  if (typeof value !== "object") return String(value ?? "").toLowerCase();
  return Object.entries(value ?? {})
    .map(([key, item]) => (key === "$ice" ? "" : texts(item)))
    .join("\n");
}
