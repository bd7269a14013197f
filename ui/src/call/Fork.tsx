// Change one call's result, and have the server replay the rest.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { exported } from "../api/exported";
import { get, request } from "../api/http";
import type { ForkRequest, RunSummary } from "../api/schema";
import { go, runLink } from "../lib/address";
import { useLoad } from "../lib/load";
import { Status } from "../parts/Status";
import { Note } from "./Cards";
import { Section } from "./Section";

export type Forking = ReturnType<typeof useForking>;

export function useForking({ id: run, status }: RunSummary, call: number) {
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  const ask = () => get("/api/runs/{run}/calls/{call}/fork", { run, call });
  const possible = !exported && status !== "running";
  const offer = useLoad(() => (possible ? ask() : undefined), [possible]).data;

  async function start(change: ForkRequest) {
    if (state.busy) return;
    setState({ busy: true });
    try {
      // Asked again, since the viewer may have been restarted, and has then a new token.
      const token = (await ask()).token ?? "";
      const fork = await request<string>(`/api/runs/${run}/calls/${call}/fork`, {
        method: "POST",
        headers: { "Content-Type": "application/json", "X-Fork-Token": token },
        body: JSON.stringify(change),
      });
      go(`${runLink(fork)}?compare`);
    } catch (error) {
      setState({ error: (error as Error).message });
    }
  }
  return { ...state, run, call, offer, start: offer?.token ? start : undefined };
}

export function ForkProgress({ forking: { busy, error } }: { forking: Forking }) {
  if (error) return <Note warning text={error} />;
  return busy ? (
    <p class="facts">
      <Status status="running" /> Starting the fork
    </p>
  ) : null;
}

/** Text is edited as text, and anything else as JSON. */
export function ResultEditor({ forking, close }: { forking: Forking; close: () => void }) {
  const { run, call } = forking;
  const stored = useLoad(() => get("/api/runs/{run}/calls/{call}/result", { run, call }), []).data;
  const isText = !!stored?.startsWith('"');
  const field = useRef<HTMLTextAreaElement>(null);
  const [fault, setFault] = useState("");
  useLayoutEffect(() => {
    if (!field.current || stored === undefined) return;
    field.current.value = isText ? JSON.parse(stored) : stored;
    field.current.select();
  }, [stored]);

  function submit() {
    const text = field.current?.value ?? "";
    const result = isText ? JSON.stringify(text) : text;
    try {
      JSON.parse(result);
    } catch (error) {
      return setFault(`This is not JSON; text needs its own quotes. ${(error as Error).message}`);
    }
    setFault("");
    forking.start?.({ result });
  }
  return (
    <Section title={isText ? "New result" : "New result, as JSON"}>
      <textarea
        ref={field}
        class="box"
        aria-label="The result to use"
        rows={5}
        spellcheck={false}
        disabled={stored === undefined}
        onKeyDown={(event) => {
          if (event.key === "Escape") close();
          if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit();
        }}
      />
      <div class="actions">
        <button type="button" class="primary" disabled={forking.busy} onClick={submit}>
          Run the fork
        </button>
        <button type="button" onClick={close}>
          Cancel
        </button>
        <span>The original run is kept.</span>
      </div>
      {fault && <Note warning text={fault} />}
    </Section>
  );
}
