// What the page has set going in a child process: its progress, its failure, and a way to stop it.
import { exported } from "../api/exported";
import { get, post } from "../api/http";
import type { JobState } from "../api/schema";
import { useAction, useLoad } from "../lib/load";
import { Fault } from "./Empty";
import { Icon } from "./Icon";

/** The latest job of this kind that works on `subject`. */
export function useJob(kind: JobState["kind"], subject: string, wanted = true) {
  const load = () => (wanted && !exported ? get("/api/jobs", { subject }) : undefined);
  return useLoad(load, [subject, wanted]).data?.findLast((job) => job.kind === kind);
}

export function Stop({ job }: { job?: JobState }) {
  const action = useAction();
  if (job?.status !== "running") return null;
  const stop = () => action.run(() => post("/api/jobs/{id}/stop", { id: job.id }, undefined));
  return (
    <button type="button" class="danger" disabled={action.busy} title={action.error} onClick={stop}>
      <Icon name="stop" />
      {action.busy ? "Stopping" : "Stop"}
    </button>
  );
}

export function Progress({ job, text }: { job?: JobState; text?: string }) {
  if (job?.status === "error") return <Fault error={job.said} />;
  if (job?.status === "cancelled") return <p>Stopped. What was done is kept, for the next try.</p>;
  if (job?.status !== "running") return null;
  return (
    <output class="job">
      <Icon name="running" />
      <span>{text ?? (job.said || "Starting")}</span>
      <Stop job={job} />
    </output>
  );
}
