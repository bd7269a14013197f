import { exported } from "./api/exported";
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

function Page({ path: [section, first] }: { path: string[] }) {
  if (exported) return <RunPage reference={exported.run.id} />;
  if (section === "traces" && first) return <RunPage reference={first} />;
  if (!section || section === "traces") return <RunsPage />;
  return <Empty title="There is no such page" home />;
}
