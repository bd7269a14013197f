// Where a run's page gets its data: the server or, in an exported file, the file itself.
import { exported, fromExport } from "./exported";
import { get } from "./http";

export interface Order {
  sort?: string;
  descending?: boolean;
}

const fromServer = {
  run: (run: string) => get("/api/runs/{run}", { run }),
  outline: (run: string, part: { head?: boolean; after?: number }) =>
    get("/api/runs/{run}/outline", { run, ...part }),
  rows: (run: string, id: number[]) => get("/api/runs/{run}/calls", { run, id }),
  call: (run: string, call: number, whole: boolean) =>
    get("/api/runs/{run}/calls/{call}", { run, call, whole }),
  source: (id: number) => get("/api/functions/{id}", { id }),
  errors: (run: string) => get("/api/runs/{run}/errors", { run }),
  search: (run: string, q: string) => get("/api/runs/{run}/search", { run, q }),
  functions: (run: string) => get("/api/runs/{run}/functions", { run }),
  table: (run: string, name: string, order: Order) =>
    get("/api/runs/{run}/table", { run, name, ...order }),
};

export type Traces = typeof fromServer;
export const traces: Traces = exported ? fromExport(exported) : fromServer;
