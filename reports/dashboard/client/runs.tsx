import "./runs.css";
import { dollars, listed, percent, plural, quantity, UNKNOWN, whole } from "../../../lib/text/wording.js";
import type { RunSummary, RunsPage } from "../pages.js";
import { linkTo, type Route } from "../routes.js";
import { allOr, CopyButton, matches, Search, Select } from "./controls.js";
import { usePage } from "./data.js";
import { Empty, Notices, Pending, pageOf } from "./parts.js";
import { dateText, RunStatus } from "./run-status.js";

const COLUMNS: [header: string, text: (run: RunSummary) => string][] = [
  ["Harnesses", (run) => whole(run.harnesses)],
  ["Tasks", (run) => whole(run.tasks)],
  ["Trials", (run) => whole(run.trials)],
  ["Passed", ({ passed, trials, ungraded }) => percent(trials > ungraded ? passed / (trials - ungraded) : null, 0)],
  ["Ungraded", (run) => whole(run.ungraded)],
  ["Tokens", (run) => quantity(run.tokens)],
  ["Cost", (run) => dollars(run.costUsd)],
];

export function RunsView({ route }: { route: Route }) {
  const reply = usePage({ view: "runs" });
  const page = pageOf(reply);
  if (!page) return <Pending reply={reply} title="The store could not be read" />;
  if (page.runs.length === 0) return <Start page={page} />;
  const runs = page.runs.filter(
    (run) => matches(route.search, run.name, ...run.models) && (!route.kind || stateOf(run) === route.kind),
  );
  const trials = page.runs.reduce((sum, run) => sum + run.trials, 0);
  return (
    <div class="stack">
      <header class="page-head">
        <div>
          <h1>Runs</h1>
          <p class="muted">
            {plural(page.runs.length, "run")} · {plural(trials, "trial")}
          </p>
        </div>
        <div class="toolbar">
          <Search route={route} label="Search runs" />
          <Select route={route} name="kind" label="Show" options={allOr(page.runs.map(stateOf))} />
        </div>
      </header>
      <Notices notices={page.notices} />
      {runs.length === 0 ? <Empty title="No run matches" /> : <RunTable runs={runs} />}
    </div>
  );
}

function stateOf(run: RunSummary): string {
  if (run.running) return "running";
  return run.kind === "import" ? "imported" : "ended";
}

function RunTable({ runs }: { runs: RunSummary[] }) {
  const columns = COLUMNS.filter(([, text]) => runs.some((run) => text(run) !== UNKNOWN));
  return (
    <div class="card">
      <table class="data runs">
        <thead>
          <tr>
            <th>Run</th>
            {columns.map(([header]) => (
              <th key={header} class="number">
                {header}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {runs.map((run) => (
            <tr key={run.name}>
              <th scope="row">
                <div class="run-name">
                  <a href={linkTo({ view: "run", run: run.name })}>{run.name}</a>
                  <RunStatus run={run} />
                </div>
                <p class="muted">{[listed(run.models, 2), dateText(run.createdAt)].filter(Boolean).join(" · ")}</p>
              </th>
              {columns.map(([header, text]) => (
                <td
                  key={header}
                  class={["0", UNKNOWN].includes(text(run)) ? "number nil" : "number"}
                  data-label={header}
                >
                  {text(run)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Start({ page }: { page: RunsPage }) {
  return (
    <div class="start stack">
      <header>
        <h1>No runs yet</h1>
        <p class="muted">Start one in another terminal. It shows up here, and fills in as it goes.</p>
      </header>
      <Notices notices={page.notices} />
      {page.start.map(({ command, does }) => (
        <section key={command} class="card">
          <p>{does}</p>
          <div class="command">
            <code>{command}</code>
            <CopyButton label="Copy" text={() => command} />
          </div>
        </section>
      ))}
    </div>
  );
}
