import { exported } from "./api/exported";
import { DiffPage } from "./diff/DiffPage";
import { ComparisonPage } from "./evaluations/ComparisonPage";
import { EvaluationPage } from "./evaluations/EvaluationPage";
import { EvaluationsPage } from "./evaluations/EvaluationsPage";
import { useAddress } from "./lib/address";
import { Empty } from "./parts/Empty";
import { TopBar } from "./parts/TopBar";
import { RunPage } from "./run/RunPage";
import { RunsPage } from "./runs/RunsPage";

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
  if (!section || section === "traces") return <RunsPage />;
  return <Empty title="There is no such page" home />;
}
