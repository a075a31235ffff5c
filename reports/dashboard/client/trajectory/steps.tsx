import { Fragment } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { linkTo, type Route } from "../../routes.js";
import type { Alignment } from "../../trajectory/align.js";
import { type Row, rolesOf, rowMatches, searchFor } from "../../trajectory/rows.js";
import { replaceRoute } from "../route.js";
import { GradeBadge } from "./arms.js";
import { Toolbar } from "./controls.js";
import { counted } from "./figures.js";
import { bringUp, stepInSight, useApproach, useDrawn, useKeys } from "./moving.js";
import { hasOutcome, Outcomes, outcomeMatches } from "./outcome.js";
import { type Column, RowView, tinted } from "./row.js";

interface Props {
  route: Route;
  rows: Row[];
  columns: Column[];
  parting: (Alignment & { sentence: string }) | null;
}

const forkElement = () => document.querySelector<HTMLElement>(".tj-fork");
const sharing = (forked: boolean | undefined): string => (forked ? "shared" : "identical");
const stepCount = (rows: Row[]): number => new Set(rows.flatMap(({ number }) => number || [])).size;

function Fork({ parting: { forked, fork, sentence } }: { parting: NonNullable<Props["parting"]> }) {
  const when = fork && fork.step > 1 ? `after ${counted(fork.step - 1, `${sharing(forked)} step`)}` : "at the start";
  let title = forked ? "No fork" : "No difference";
  if (fork) title = `${forked ? "Fork" : "They part"} ${when}`;
  return (
    <section class={`tj-fork ${fork ? "" : "tj-no-fork"}`} tabIndex={-1} aria-label={title}>
      <h2>{title}</h2>
      <p>{sentence}</p>
    </section>
  );
}

export function Steps({ route, rows, columns, parting }: Props) {
  const { only, role } = route;
  const search = useMemo(() => searchFor(route.search), [route.search]);
  const roles = useMemo(() => [...new Set(columns.flatMap(({ page }) => page.steps.flatMap(rolesOf)))], [columns]);
  const filtering = Boolean(search || only || role);
  const step = /^\d+$/.test(route.step ?? "") ? Math.min(Number(route.step), rows.at(-1)?.number ?? 0) : null;

  // The row just before the fork stays out, for context.
  const foldable = rows.slice(0, Math.max(0, rows.findIndex(({ kind }) => kind === "fork") - 1));
  const open = route.shared === "open" || (step !== null && step <= (foldable.at(-1)?.number ?? -1));
  const shown = useMemo(
    () =>
      filtering
        ? rows.filter((row) => rowMatches(row, { search, only, role }))
        : rows.slice(open ? 0 : foldable.length),
    [rows, filtering, search, only, role, open, foldable.length],
  );
  const target = step === null ? -1 : shown.findIndex(({ number }) => number >= step);
  const { from, to, earlier, later } = useDrawn(
    JSON.stringify([route.search, only, role, open, step === null]),
    target,
  );
  const more = useApproach<HTMLButtonElement>(later, `${to} ${shown.length}`);

  const move = (by: 1 | -1) => () => {
    const sight = stepInSight();
    if (!sight) return;
    const among = (filtering ? shown : rows).map(({ number }) => number);
    const next = by > 0 ? among.find((one) => one > sight.step) : among.findLast((one) => one < sight.step);
    replaceRoute({ ...route, step: String(sight.marked || by < 0 ? (next ?? sight.step) : sight.step) });
  };
  const toFork = (): void => {
    replaceRoute({ ...route, step: undefined, search: undefined, only: undefined, role: undefined, shared: undefined });
    requestAnimationFrame(() => bringUp(forkElement(), 0.2));
  };
  useKeys({ j: move(1), k: move(-1), f: parting && toFork });

  const showsOutcomes = columns.some(hasOutcome) && !only && !role;
  const isFoundInOutcomes = showsOutcomes && search !== null && columns.some((one) => outcomeMatches(one, search));
  const foundSteps = `${stepCount(shown).toLocaleString("en")} of ${counted(stepCount(rows), "step")}`;

  useLayoutEffect(() => {
    // Failed tests and diffs come first. Without them, the page opens at the fork.
    const fork = columns.some(({ page }) => page.evidence) ? null : forkElement();
    if (step !== null) bringUp(document.querySelector(".tj-row[aria-current]"));
    else if (fork && !filtering && fork.getBoundingClientRect().bottom > innerHeight * 0.8) bringUp(fork, 0.2);
  }, [step]);

  const folded = stepCount(foldable);
  const foldedWords = [
    foldable[0]?.number === 0 && "the prompt",
    folded > 0 && counted(folded, `more ${sharing(parting?.forked)} step`),
  ];
  return (
    <>
      <div class="tj-bar">
        <Toolbar
          route={route}
          roles={roles}
          found={filtering ? `${foundSteps}${isFoundInOutcomes ? ", and the grader's output or the diff" : ""}` : null}
          toFork={parting?.fork ? toFork : null}
        />
        {columns.length > 1 && (
          <div class="tj-columns tj-heads" aria-hidden="true">
            {columns.map((column) => (
              <div key={column.page.trial} style={tinted(column)}>
                <span class="tj-whose">{column.name}</span>
                <GradeBadge passed={column.page.row.passed} running={column.page.running} />
                <span class="tj-aside">{counted(Math.max(0, column.page.steps.length - 1), "step")}</span>
              </div>
            ))}
          </div>
        )}
      </div>
      {showsOutcomes && <Outcomes columns={columns} search={search} />}
      {!filtering && foldable.length > 0 && (
        <button
          type="button"
          class="tj-fold"
          aria-expanded={open}
          onClick={() => replaceRoute({ ...route, shared: open ? undefined : "open", step: undefined })}
        >
          {open ? "Fold" : "Show"} {foldedWords.filter(Boolean).join(" and ")}
        </button>
      )}
      {from > 0 && (
        <button type="button" class="tj-fold" onClick={earlier}>
          Show earlier steps
        </button>
      )}
      {shown.slice(from, to).map((row) => (
        <Fragment key={`${row.kind} ${row.number}`}>
          {row.kind === "fork" && parting && <Fork parting={parting} />}
          <RowView
            row={row}
            columns={columns}
            search={search}
            link={linkTo({ ...route, step: String(row.number) })}
            current={row.number === shown[target]?.number}
          />
        </Fragment>
      ))}
      {filtering && shown.length === 0 && !isFoundInOutcomes && <p class="tj-notice">No step matches.</p>}
      {to < shown.length && (
        <button type="button" class="tj-fold" ref={more} onClick={later}>
          Show later steps
        </button>
      )}
    </>
  );
}
