import { get } from "../api/http";
import type { StepSummary } from "../api/schema";
import { stepLink } from "../lib/address";
import { count, duration, moment, percent } from "../lib/format";
import { useLoad, useTitle } from "../lib/load";
import { Empty, Failed } from "../parts/Empty";
import { range, Whisker } from "../parts/Figures";
import { type Column, Table, useOrder } from "../parts/Table";

const SORTS = [
  "name",
  "accuracy",
  "labels",
  "calls",
  "errors",
  "seconds",
  "tokens",
  "latest",
] as const;

export function StepsPage() {
  const order = useOrder("-latest", SORTS);
  const { data, error, stale } = useLoad(() => get("/api/steps", order), [order]);
  useTitle("Steps");
  if (!data) return <Failed title="The steps cannot be read" error={error} />;
  if (!data.length) {
    return (
      <Empty title="No steps yet">
        <p>
          A step is a function that asks a model, or searches. <a href="/ask">Ask a question</a>,
          and its steps will be here.
        </p>
      </Empty>
    );
  }
  return (
    <main class="page">
      <div class="toolbar facts">
        Each function that asks a model or searches, across all runs. Label its calls to learn how
        often it is right.
      </div>
      <Table
        label="Steps"
        columns={COLUMNS}
        rows={data}
        keyOf={(step) => step.name}
        link={(step) => stepLink(step.name)}
        order={order}
        content={stale ? undefined : JSON.stringify(order)}
      />
    </main>
  );
}

const number = (
  title: string,
  sort: string,
  width: number,
  cell: (step: StepSummary) => string | false,
): Column<StepSummary> => ({ title, sort, width, class: "number", cell });

const COLUMNS: Column<StepSummary>[] = [
  {
    title: "Step",
    sort: "name",
    width: 170,
    grow: 2,
    text: (step) => step.name,
    cell: (step) => (
      <a class="name" href={stepLink(step.name)}>
        {step.name}
      </a>
    ),
  },
  number("Right", "accuracy", 70, ({ accuracy }) => !!accuracy && percent(accuracy.mean, 0)),
  {
    title: "95% interval",
    width: 110,
    grow: 1,
    text: ({ accuracy }) => (accuracy ? range(accuracy) : undefined),
    cell: ({ accuracy }) => accuracy && <Whisker score={accuracy} />,
  },
  number("Labels", "labels", 70, (step) => step.labels > 0 && count(step.labels)),
  number("Calls", "calls", 70, (step) => count(step.calls)),
  number("Failed", "errors", 70, (step) => step.errors > 0 && count(step.errors)),
  number("Time a call", "seconds", 100, (step) => step.seconds != null && duration(step.seconds)),
  number(
    "Tokens a call",
    "tokens",
    110,
    (step) => step.tokens != null && count(Math.round(step.tokens)),
  ),
  number("Last called", "latest", 110, (step) => moment(step.latest)),
];
