import { useMemo } from "preact/hooks";
import type { Route } from "../../routes.js";
import { align } from "../../trajectory/align.js";
import { explain, namesOf } from "../../trajectory/explain.js";
import type { TrialPage } from "../../trajectory/page.js";
import { rowsAlone, rowsBeside, rowsUnaligned } from "../../trajectory/rows.js";
import { usePage } from "../data.js";
import { Pending } from "../parts.js";
import { ArmCard } from "./arms.js";
import { Siblings } from "./controls.js";
import { hasOutcome } from "./outcome.js";
import type { Column } from "./row.js";
import { Steps } from "./steps.js";
import "./layout.css";
import "./arms.css";
import "./entries.css";

function layOut(page: TrialPage, beside: TrialPage | undefined) {
  if (!beside) return { columns: [{ page, name: page.arm.label }], rows: rowsAlone(page), parting: null };
  const [left, right] = namesOf(page, beside);
  const columns: Column[] = [
    { page, name: left },
    { page: beside, name: right },
  ];
  const alignment = align(page, beside);
  if (!alignment) return { columns, rows: rowsUnaligned(page, beside), parting: null };
  const parting = { ...alignment, sentence: explain(page, beside, alignment) };
  return { columns, rows: rowsBeside(page, beside, alignment), parting };
}

function Trajectories({ route, page, beside }: { route: Route; page: TrialPage; beside: TrialPage | undefined }) {
  const { columns, rows, parting } = useMemo(() => layOut(page, beside), [page, beside]);
  const scale = Math.max(...columns.map((column) => column.page.steps.length - 1));
  const common = parting ? (parting.fork?.step ?? Number.POSITIVE_INFINITY) - 1 : 0;
  const eventless = columns.filter(({ page: one }) => one.steps.length === 0 && !one.running).map(({ name }) => name);
  return (
    <>
      <header class="tj-title">
        <div>
          <h1>{page.row.task}</h1>
          <p class="muted">
            {[...new Set(columns.map((column) => column.page.row.model))].join(" and ")} · repeat {page.row.repeat}
          </p>
        </div>
        <Siblings page={page} beside={beside} />
      </header>
      <div class="tj-columns tj-arms">
        {columns.map((column) => (
          <ArmCard
            key={column.page.trial}
            column={column}
            alone={!beside}
            scale={scale}
            common={common}
            route={route}
          />
        ))}
      </div>
      {eventless.length > 0 && (
        <p class="tj-notice">
          No steps are stored for {eventless.join(" or ")}. A table of results holds outcomes only, and a trial can end
          before its first step.
        </p>
      )}
      {(rows.length > 0 || columns.some(hasOutcome)) && (
        <Steps route={route} rows={rows} columns={columns} parting={parting} />
      )}
    </>
  );
}

export function TrajectoryView({ route }: { route: Route & { view: "trial" } }) {
  const { run, trial } = route;
  const other = route.beside && route.beside !== trial ? route.beside : null;
  const own = usePage({ view: "trial", run, trial });
  const beside = usePage(other ? ({ view: "trial", run, trial: other } as const) : null);
  if (!own || (other && !beside)) return <Pending reply={undefined} title="" />;
  const second = beside && "page" in beside ? beside.page : undefined;
  const besideProblem = beside && "problem" in beside ? beside.problem : null;
  const twice = route.beside === trial ? "This link names the same trial twice, so it is shown alone." : null;
  const problem = "problem" in own ? own.problem : (besideProblem ?? twice);
  return (
    <div class={`tj ${second ? "tj-two" : ""}`}>
      {problem && (
        <p class="tj-notice" role="alert">
          {problem}
        </p>
      )}
      {"page" in own && <Trajectories key={`${run} ${trial} ${other}`} route={route} page={own.page} beside={second} />}
    </div>
  );
}
