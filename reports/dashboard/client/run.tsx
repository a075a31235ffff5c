import "./run.css";
import { useEffect, useRef } from "preact/hooks";
import { dollars, listed, plural, quantity } from "../../../lib/text/wording.js";
import type { RunPage } from "../pages.js";
import { linkTo, type Route } from "../routes.js";
import { lastChosen, withoutDefaults } from "./choices.js";
import { usePage } from "./data.js";
import { GridView } from "./grid/view.js";
import { Empty, Pending, pageOf } from "./parts.js";
import { ReportView } from "./report/view.js";
import { dateText, RunStatus } from "./run-status.js";
import { RunningTrials } from "./running.js";

export const TABS = {
  leaderboard: "Leaderboard",
  grid: "Grid",
  compare: "Comparison",
  attribution: "Attribution",
  gate: "Gate",
  transfer: "Transfer",
  patterns: "Patterns",
};
type Tab = keyof typeof TABS;

export function RunView({ route }: { route: Route }) {
  const run = route.run ?? "";
  const reply = usePage({ view: "run", run });
  const page = pageOf(reply);
  if (!page) return <Pending reply={reply} title="This run cannot be shown" />;
  const view = route.view === "run" ? firstTab(page) : (route.view as Tab);
  const chosen = { ...withoutDefaults(route), search: undefined };
  lastChosen.set(run, chosen);
  return (
    <div class="stack">
      <header class="run-head">
        <div class="run-name">
          <h1>{page.name}</h1>
          <RunStatus run={page} />
        </div>
        <p class="muted">{factsOf(page).join(" · ")}</p>
        <Tabs page={page} open={view} chosen={chosen} />
      </header>
      {page.running && <RunningTrials run={run} />}
      <TabContent page={page} view={view} route={route} />
    </div>
  );
}

function TabContent({ page, view, route }: { page: RunPage; view: Tab; route: Route }) {
  const why = whyNot(page, view);
  const run = page.name;
  if (why !== null) return <Empty title={`${TABS[view]} does not apply to this run`}>{why}</Empty>;
  if (page.running && page.trials === 0) return <p class="muted">Results appear here once a trial ends.</p>;
  if (view === "grid") return <GridView route={{ ...route, view, run }} />;
  return <ReportView key={view} route={{ ...route, view, run }} />;
}

function whyNot(page: RunPage, tab: Tab): string | null {
  return tab === "grid" ? null : page.views[tab];
}

function firstTab(page: RunPage): Tab {
  return page.views[page.ownView] === null ? page.ownView : "leaderboard";
}

function factsOf(run: RunPage): string[] {
  return [
    plural(run.harnesses, "harness", "harnesses"),
    run.models.length > 2 ? plural(run.models.length, "model") : listed(run.models),
    plural(run.tasks, "task"),
    plural(run.trials, "trial"),
    run.tokens ? `${quantity(run.tokens)} tokens` : "",
    run.costUsd ? dollars(run.costUsd) : "",
    dateText(run.createdAt),
  ].filter(Boolean);
}

function Tabs({ page, open, chosen }: { page: RunPage; open: Tab; chosen: Route }) {
  const strip = useRef<HTMLElement>(null);
  useEffect(() => {
    const tab = strip.current?.querySelector<HTMLElement>("[aria-current=page]");
    if (tab) strip.current?.scrollTo(tab.offsetLeft - (strip.current.clientWidth - tab.offsetWidth) / 2, 0);
  }, [open]);
  return (
    <nav class="tabs" aria-label="Views of this run" ref={strip}>
      {(Object.keys(TABS) as Tab[]).map((view, at) => (
        <a
          key={view}
          href={linkTo({ ...chosen, view, run: page.name })}
          class={whyNot(page, view) === null ? "" : "idle"}
          title={whyNot(page, view) ?? undefined}
          aria-current={view === open ? "page" : undefined}
          aria-keyshortcuts={String(at + 1)}
        >
          {TABS[view]}
        </a>
      ))}
    </nav>
  );
}
