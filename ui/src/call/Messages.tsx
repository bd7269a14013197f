// A chat's messages, and a cognitive step's memory, as a conversation.
import { useState } from "preact/hooks";
import { classes, plural } from "../lib/format";
import { isFields, Value } from "./Value";

const LATEST = 12;

type Message = { role: string } & Record<string, unknown>;
type Step = { memory: Message[]; added?: Message[]; earlier?: number };

const isMessage = (value: unknown) =>
  isFields(value) &&
  typeof value.role === "string" &&
  ("content" in value || "tool_calls" in value);

export const areMessages = (value: unknown): value is Message[] =>
  Array.isArray(value) && value.length > 0 && value.every(isMessage);

export const isStep = (value: unknown): value is Step =>
  isFields(value) &&
  [value.memory, value.added ?? []].every((list) => Array.isArray(list) && list.every(isMessage));

export function Memory({ step: { memory, added = [], earlier } }: { step: Step }) {
  return (
    <>
      {!!earlier && (
        <p class="facts">{plural(earlier, "earlier message")}: see the model call below this one</p>
      )}
      <Messages messages={[...memory, ...added]} added={added.length} />
    </>
  );
}

export function Messages({ messages, added = 0 }: { messages: Message[]; added?: number }) {
  const [all, setAll] = useState(false);
  const hidden = all ? 0 : Math.max(0, messages.length - Math.max(LATEST, added));
  return (
    <div class="messages">
      {hidden > 0 && (
        <button type="button" class="more" onClick={() => setAll(true)}>
          Show {plural(hidden, "earlier message")}
        </button>
      )}
      {messages.slice(hidden).map(({ role, content, ...rest }, index) => {
        const [name, region] = ["name", "region"].map((key) => {
          const text = rest[key];
          if (typeof text === "string" || text == null) delete rest[key];
          return text;
        });
        const isNew = hidden + index >= messages.length - added;
        return (
          <article key={hidden + index} class={classes("message", isNew && "new")} data-role={role}>
            <header>
              {role}
              {typeof name === "string" && <b>{name}</b>}
              {typeof region === "string" && <span class="tag">{region}</span>}
              {isNew && <span class="tag good">added</span>}
            </header>
            {content != null && <Value value={content} />}
            {Object.keys(rest).length > 0 && <Value value={rest} />}
          </article>
        );
      })}
    </div>
  );
}
