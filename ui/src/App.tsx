import { exported } from "./api/exported";
import { AskPage } from "./ask/AskForm";
import { DiffPage } from "./diff/DiffPage";
import { ComparisonPage } from "./evaluations/ComparisonPage";
import { EvaluationPage } from "./evaluations/EvaluationPage";
import { EvaluationsPage } from "./evaluations/EvaluationsPage";
import { QueuePage } from "./labels/QueuePage";
import { useAddress } from "./lib/address";
import { Empty } from "./parts/Empty";
import { TopBar } from "./parts/TopBar";
import { RunPage } from "./run/RunPage";
import { RunsPage } from "./runs/RunsPage";
import { StepPage } from "./steps/StepPage";
import { StepsPage } from "./steps/StepsPage";

export function App() {
  const { path } = useAddress();
  return (
    <>
      <TopBar section={path[0]} />
      <Page key={path.join("/")} path={path} />
    </>
  );
}

function Page({ path: [section, first, second] }: { path: string[] }) {
  if (exported) return <RunPage reference={exported.run.id} />;
  if (section === "traces" && first) return <RunPage reference={first} />;
  if (section === "diff" && first && second) return <DiffPage left={first} right={second} />;
  if (section === "evaluations") {
    if (first && second) return <ComparisonPage first={first} second={second} />;
    return first ? <EvaluationPage reference={first} /> : <EvaluationsPage />;
  }
  if (section === "steps") {
    if (!first) return <StepsPage />;
    const name = decodeURIComponent(first);
    return second ? <QueuePage name={name} /> : <StepPage name={name} />;
  }
  if (section === "ask") return <AskPage />;
  if (!section || section === "traces") return <RunsPage />;
  return <Empty title="There is no such page" home />;
}
