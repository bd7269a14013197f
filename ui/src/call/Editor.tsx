import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { get } from "../api/http";
import { type Action, useLoad } from "../lib/load";
import { Fault } from "../parts/Empty";

/** Edits a call's result: text as text, and anything else as JSON. A failure keeps the text. */
export function Editor(props: {
  run: string;
  call: number;
  label: string;
  verb: string;
  hint: string;
  action: Action;
  submit: (json: string) => void;
  close: () => void;
}) {
  const { run, call, action, close } = props;
  const load = () => get("/api/runs/{run}/calls/{call}/result", { run, call });
  const { data: stored, error } = useLoad(load, [], false);
  const [asJson, setAsJson] = useState<boolean>();
  // No result may stand for no answer, which is then typed as text.
  const isText = !(asJson ?? !(stored?.startsWith('"') || stored === "null"));
  const field = useRef<HTMLTextAreaElement>(null);
  const [fault, setFault] = useState("");
  useLayoutEffect(() => {
    if (!field.current || stored === undefined) return;
    field.current.value = isText ? (JSON.parse(stored) ?? "") : stored;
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
    props.submit(result);
  }
  return (
    <div class="editor">
      <textarea
        ref={field}
        class="box"
        aria-label={props.label}
        rows={5}
        spellcheck={false}
        disabled={stored === undefined}
        onKeyDown={(event) => {
          if (event.key === "Escape") close();
          if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit();
        }}
      />
      <div class="actions">
        <button
          type="button"
          class="primary"
          title="Ctrl-Enter"
          disabled={action.busy || stored === undefined}
          onClick={submit}
        >
          {props.verb}
        </button>
        <button type="button" onClick={close}>
          Cancel
        </button>
        <span class="spacer">{props.hint}</span>
        <label>
          <input type="checkbox" checked={!isText} onChange={() => setAsJson(isText)} /> JSON
        </label>
      </div>
      <Fault error={fault || error} />
    </div>
  );
}
