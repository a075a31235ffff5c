import "./grid.css";
import { useMemo } from "preact/hooks";
import { isNamed } from "../../../../analysis/compare/arm-labels.js";
import { plural, whole } from "../../../../lib/text/wording.js";
import type { GridPage } from "../../pages.js";
import { linkTo, type Route } from "../../routes.js";
import { choose, useNamedDefaults } from "../choices.js";
import { allOr, Search, Select } from "../controls.js";
import { usePage } from "../data.js";
import { Empty, Notices, Pending, pageOf } from "../parts.js";
import { cellsOf, matrixOf, settingsOf } from "./matrix.js";
import { GridTable } from "./table.js";

type GridRoute = Route & { view: "grid" };

const SHOW: [string, string][] = [
  ["", "All tasks"],
  ["differ", "Where arms differ"],
  ["failed", "With a failure"],
  ["unsolved", "Never passed"],
  ["ungraded", "With ungraded trials"],
];
const ORDER: [string, string][] = [
  ["", "As listed"],
  ["rate", "By pass rate"],
];

export function GridView({ route }: { route: GridRoute }) {
  const reply = usePage({ view: "grid", run: route.run });
  const page = pageOf(reply);
  if (!page) return <Pending reply={reply} title="The grid cannot be shown" />;
  if (page.trials.length === 0) return <Empty title="No trial has ended yet" />;
  return <Grid page={page} route={route} />;
}

function Grid({ page, route }: { page: GridPage; route: GridRoute }) {
  const cells = useMemo(() => cellsOf(page), [page]);
  const matrix = useMemo(() => matrixOf(page, cells, route), [page, linkTo(route)]);
  const { control, model } = settingsOf(page, route);
  useNamedDefaults(route, [page.control]);
  const hasControl = page.arms.some((arm) => isNamed(arm, control));
  const models = allOr(page.arms.map((arm) => arm.model));
  const part = (shown: number, all: number, noun: string) =>
    `${shown < all ? `${whole(shown)} of ` : ""}${plural(all, noun)}`;
  return (
    <>
      <div class="toolbar">
        <Search route={route} label="Search tasks" />
        {(page.arms.length > 2 || route.arms) && <Search route={route} name="arms" label="Search arms: a, b" />}
        <Select route={route} name="show" label="Show" options={SHOW} />
        <Select route={route} name="category" label="Category" options={allOr(page.tasks.map((t) => t.category))} />
        <Select route={route} name="split" label="Split" options={allOr(page.tasks.map((task) => task.split))} />
        <Select route={route} name="model" label="Model" value={model} options={models} />
        <Select
          route={route}
          name="control"
          label="Control"
          value={control}
          options={page.control.options.map((option) => [option, option])}
          routeTo={(option) => choose(route, [{ ...page.control, value: control }], "control", option)}
        />
        <Select route={route} name="order" label="Order" options={ORDER} />
      </div>
      {!hasControl && <Notices notices={[`This run has no trials of the control, "${control}", to compare with.`]} />}
      <div class="legend muted">
        <span role="status">
          {part(matrix.rows.length, page.tasks.length, "task")} × {part(matrix.columns.length, page.arms.length, "arm")}
        </span>
        {["passed", "failed", "ungraded"].map((outcome) => (
          <span key={outcome}>
            <span class={`mark ${outcome}`} /> {outcome}
          </span>
        ))}
        {matrix.columns.some((column) => column.control !== null) && (
          <span>
            <span class="mark passed differs" />
            <span class="mark failed differs" /> unlike the control
          </span>
        )}
      </div>
      {matrix.rows.length > 0 && matrix.columns.length > 0 ? (
        <GridTable run={route.run} matrix={matrix} control={control} withModel={models.length > 1} />
      ) : (
        <Empty title="Nothing matches these filters">
          <a href={linkTo({ view: "grid", run: route.run })}>Show the whole grid</a>
        </Empty>
      )}
    </>
  );
}
