// Choose a recipe, fill in its parameters, and run it.
import { useLayoutEffect, useRef } from "preact/hooks";
import { get, post } from "../api/http";
import type { FormField } from "../api/schema";
import { go, runLink, setQuery, useAddress } from "../lib/address";
import { modelName } from "../lib/format";
import { useAction, useLoad, useTitle } from "../lib/load";
import { useKept } from "../lib/place";
import { Select } from "../parts/Controls";
import { Fault } from "../parts/Empty";
import { Icon } from "../parts/Icon";

export function AskPage() {
  useTitle("Ask");
  return (
    <main class="scroll">
      <div class="sheet">
        <h1>Ask</h1>
        <p>Run a recipe, and watch each step as it goes.</p>
        <AskForm />
      </div>
    </main>
  );
}

export function AskForm() {
  const { query } = useAddress();
  const { data: choices, error } = useLoad(() => get("/api/ask"), [], false);
  const recipe = query.get("recipe") ?? choices?.recipes[0]?.id;
  const chosen = choices?.recipes.find((each) => each.id === recipe);
  const offered = chosen?.id;
  const setup = query.get("setup") || chosen?.setup || choices?.setups[0]?.id || "";
  const tuning = query.get("tuning") ?? "";
  const describe = () =>
    offered ? post("/api/ask/form", {}, { recipe: offered, setup: "", tuning: "" }) : undefined;
  const { data: form, error: fault, stale } = useLoad(describe, [offered], false);
  const [typed, setTyped] = useKept<Record<string, string>>("typed", {});
  const action = useAction();
  const element = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => element.current?.querySelector("textarea")?.focus(), [!form]);
  if (!choices) return <Fault error={error} />;

  const fields = form?.fields ?? [];
  function submit(event: Event) {
    event.preventDefault();
    if (!offered || stale) return;
    const filled = fields.flatMap(({ name }) => (typed[name]?.trim() ? [[name, typed[name]]] : []));
    const question = { recipe: offered, setup, tuning, values: Object.fromEntries(filled) };
    action.run(async () => go(runLink(await post("/api/ask", {}, question))));
  }
  const field = (each: FormField) => (
    <Field
      key={each.name}
      field={each}
      value={typed[each.name] ?? ""}
      onInput={(text) => setTyped({ ...typed, [each.name]: text })}
    />
  );
  const setups = choices.setups.map(({ id, model, search }): [string, string] => [
    id,
    `${modelName(model)}, search ${search}`,
  ]);
  const optional = fields.filter((each) => !each.required && each !== fields[0]);
  return (
    <form class="form" ref={element} onSubmit={submit}>
      <div class="pair">
        <div class="field">
          <span>Recipe</span>
          <Select
            label="Recipe"
            none={offered ? undefined : "Choose one"}
            value={offered ?? ""}
            options={choices.recipes.map(({ id, name, place }) => [
              id,
              place ? `${name} (${place})` : name,
            ])}
            onChange={(recipe) => setQuery({ recipe })}
          />
        </div>
        <div class="field">
          <span>Model and search</span>
          <Select
            label="Model and search"
            value={setup}
            options={setups}
            onChange={(setup) => setQuery({ setup })}
          />
        </div>
      </div>
      {choices.tunings.length > 0 && (
        <div class="field">
          <span>Tuning</span>
          <Select
            label="Tuning"
            none="None"
            value={tuning}
            options={choices.tunings.map((id) => [id, `Learnt from evaluation ${id.slice(0, 8)}`])}
            onChange={(tuning) => setQuery({ tuning })}
          />
        </div>
      )}
      {stale && offered ? (
        <p class="job">
          <Icon name="running" /> Reading the recipe
        </p>
      ) : (
        <p>{form?.about.replaceAll("`", "")}</p>
      )}
      {fields.filter((each) => !optional.includes(each)).map(field)}
      {optional.length > 0 && <div class="pair">{optional.map(field)}</div>}
      {!!form?.kept.length && <p>As in its last run: {form.kept.join(", ")}.</p>}
      <Fault error={fault ?? action.error} />
      <div class="actions">
        <button type="submit" class="primary" disabled={!form || stale || action.busy}>
          {action.busy ? "Starting" : "Run"}
        </button>
        <span>
          <kbd>Enter</kbd> runs it, and <kbd>Shift</kbd> <kbd>Enter</kbd> starts a line
        </span>
      </div>
    </form>
  );
}

function Field(props: { field: FormField; value: string; onInput: (text: string) => void }) {
  const { field, value, onInput } = props;
  const { name, type, required, options } = field;
  return (
    <div class="field">
      <span>
        <code>{name}</code> {!options.length && <small>{type}</small>}
      </span>
      {options.length ? (
        <Select
          label={name}
          none={required ? "Choose one" : `Default: ${field.default || "none"}`}
          value={value}
          options={options}
          onChange={onInput}
        />
      ) : (
        <textarea
          aria-label={name}
          rows={required && !type ? 3 : 1}
          required={required}
          placeholder={field.default}
          value={value}
          onInput={(event) => onInput(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key === "Escape") event.currentTarget.blur();
            if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
      )}
    </div>
  );
}
