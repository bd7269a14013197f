// Change one call's result, and have the server replay the rest.
import { exported } from "../api/exported";
import { get, post } from "../api/http";
import type { ForkRequest, RunSummary } from "../api/schema";
import { go, runLink } from "../lib/address";
import { useAction, useLoad } from "../lib/load";
import { Fault } from "../parts/Empty";
import { Icon } from "../parts/Icon";

export type Forking = ReturnType<typeof useForking>;

export function useForking({ id: run, status }: RunSummary, call: number) {
  const action = useAction();
  const possible = !exported && status !== "running";
  const ask = () =>
    possible ? get("/api/runs/{run}/calls/{call}/fork", { run, call }) : undefined;
  const offer = useLoad(ask, [possible, call], false).data;
  const start = (change: ForkRequest) =>
    action.run(async () => {
      const fork = await post("/api/runs/{run}/calls/{call}/fork", { run, call }, change);
      go(`${runLink(fork)}?compare`);
    });
  return { action, offer, start: offer && !offer.refusal ? start : undefined };
}

export function ForkProgress({ forking: { action } }: { forking: Forking }) {
  return action.busy ? (
    <p class="job">
      <Icon name="running" /> Starting the fork
    </p>
  ) : (
    <Fault error={action.error} />
  );
}
