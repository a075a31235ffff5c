import "./runs.css";
import { dollars, listed, plural, quantity, UNKNOWN, whole } from "../../../lib/text/wording.js";
import type { RunAnswer } from "../../run-answers.js";
import type { RunSummary, RunsPage } from "../pages.js";
import { linkTo, type Route } from "../routes.js";
import { allOr, CopyButton, matches, Search, Select } from "./controls.js";
import { usePage } from "./data.js";
import { Empty, Notices, Pending, pageOf } from "./parts.js";
import { dateText, RunStatus } from "./run-status.js";

const COLUMNS: [header: string, text: (run: RunSummary) => string][] = [
  ["Tasks", (run) => whole(run.tasks)],
  ["Trials", (run) => whole(run.trials)],
  ["Ungraded", (run) => whole(run.ungraded)],
  ["Tokens", (run) => quantity(run.tokens)],
  ["Cost", (run) => dollars(run.costUsd)],
];

const TONES: Record<string, string> = { better: "good", accept: "good", worse: "bad", reject: "bad", warn: "warn" };

export function RunsView({ route }: { route: Route }) {
  const reply = usePage({ view: "runs" });
  const page = pageOf(reply);
  const answered = pageOf(usePage({ view: "answers" }))?.answers ?? [];
  const answers = new Map(answered.map((one) => [one.run, one]));
  if (!page) return <Pending reply={reply} title="The store could not be read" />;
  if (page.runs.length === 0) return <Start page={page} />;
  const runs = page.runs.filter(
    (run) =>
      matches(route.search, ...textsOf(run, answers.get(run.name))) && (!route.kind || stateOf(run) === route.kind),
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
      {runs.length === 0 ? <Empty title="No run matches" /> : <RunTable runs={runs} answers={answers} />}
    </div>
  );
}

function stateOf(run: RunSummary): string {
  if (run.running) return "running";
  return run.kind === "import" ? "imported" : "ended";
}

function textsOf(run: RunSummary, found: RunAnswer | undefined): (string | null)[] {
  const own = [run.name, stateOf(run), dateText(run.createdAt), ...run.models];
  return found ? [...own, found.question, found.verdict, found.answer, ...found.arms] : own;
}

function armsText({ control, arms }: RunAnswer): string {
  return control === null ? listed(arms, 3) : `${listed(arms.slice(1), 3)} against ${control}`;
}

function Answer({ found }: { found: RunAnswer | undefined }) {
  if (!found) return <p class="loading">Answering…</p>;
  const { question, verdict, answer } = found;
  return (
    <>
      <div class="run-name">
        <b>{question}</b>
        <span>{armsText(found)}</span>
        {verdict && <span class={`badge ${TONES[verdict] ?? ""}`}>{verdict}</span>}
      </div>
      <p>{answer}</p>
    </>
  );
}

function RunTable({ runs, answers }: { runs: RunSummary[]; answers: Map<string, RunAnswer> }) {
  const columns = COLUMNS.filter(([, text]) => runs.some((run) => text(run) !== UNKNOWN));
  return (
    <div class="card">
      <table class="data runs">
        <thead>
          <tr>
            <th>Run</th>
            <th>Question and answer</th>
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
              <td class="run-answer">
                <Answer found={answers.get(run.name)} />
              </td>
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
