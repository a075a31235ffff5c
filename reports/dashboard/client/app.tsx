import "./app.css";
import { useEffect, useErrorBoundary } from "preact/hooks";
import { linkTo, QUESTIONS, queryKey, type Route } from "../routes.js";
import { CandidatesView } from "./candidates.js";
import { lastChosen } from "./choices.js";
import { useServer } from "./data.js";
import { spelledOut } from "./hostile-text.js";
import { Empty } from "./parts.js";
import { focusMain, usePlace } from "./place.js";
import { useRoute } from "./route.js";
import { RunView, TABS } from "./run.js";
import { RunsView } from "./runs.js";
import { Shortcuts } from "./shortcuts.js";
import { TopBar } from "./top-bar.js";
import { TrajectoryView } from "./trajectory/view.js";

const NAMES: Record<string, string> = { ...TABS, runs: "Runs", candidates: "Candidates", trial: "Trajectory" };

export function App() {
  const route = useRoute();
  const { gone } = useServer();
  usePlace(route);
  useEffect(() => {
    const name = Object.hasOwn(NAMES, route.view) && NAMES[route.view];
    document.title = spelledOut([name, route.run, "harness-lab"].filter(Boolean).join(" · "));
  }, [route]);
  return (
    <>
      <button type="button" class="skip" onClick={focusMain}>
        Skip to the content
      </button>
      <TopBar route={route} />
      <div role="status">
        {gone && <p class="gone">The server does not answer. Start the dashboard again, and this page carries on.</p>}
      </div>
      <main tabIndex={-1} class={route.view === "trial" ? "tight" : ""}>
        <View route={route} />
      </main>
      <Shortcuts />
    </>
  );
}

function View({ route }: { route: Route }) {
  const [error, retry] = useErrorBoundary();
  useEffect(() => {
    if (error) retry();
  }, [queryKey(route)]);
  if (error) return <Empty title="This page could not be shown">{String(error)}</Empty>;
  if (route.view === "runs") return <RunsView route={route} />;
  if (route.view === "candidates") return <CandidatesView route={route} />;
  if (route.view === "trial" && route.run && route.trial) {
    return (
      <>
        <nav class="crumbs" aria-label="Breadcrumb">
          <a href={linkTo({ view: "runs" })}>Runs</a>
          <a href={linkTo({ ...lastChosen.get(route.run), view: "run", run: route.run })}>{route.run}</a>
          <a href={linkTo({ ...lastChosen.get(route.run), view: "grid", run: route.run })}>Grid</a>
        </nav>
        <TrajectoryView route={route} />
      </>
    );
  }
  if (route.run && ["run", "grid", ...QUESTIONS].includes(route.view)) return <RunView key={route.run} route={route} />;
  return (
    <Empty title="There is no such page">
      The link may have been cut short. <a href={linkTo({ view: "runs" })}>See all runs</a>
    </Empty>
  );
}
