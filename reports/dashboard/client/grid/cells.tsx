import { useMemo } from "preact/hooks";
import { percent } from "../../../../lib/text/wording.js";
import { linkTo } from "../../routes.js";
import type { Column, Row } from "./matrix.js";

export function outcomeOf(passed: boolean | null): string {
  if (passed === null) return "ungraded";
  return passed ? "passed" : "failed";
}

interface HeadProps {
  column: Column;
  isControl: boolean;
  withModel: boolean;
}

export function ArmHead({ column, isControl, withModel }: HeadProps) {
  return (
    <>
      <span class="arm-name">{column.harness}</span>
      {withModel && <span class="arm-model">{column.model}</span>}
      <span class="arm-rate">
        <i style={{ background: column.colour }} />
        {percent(column.rate, 0)}
        {isControl && <span class="muted">control</span>}
      </span>
    </>
  );
}

interface MarksProps {
  run: string;
  row: Row;
  column: Column;
  /** The mark that has the cursor, if it is in this cell. */
  cursor: number | undefined;
  onFocus: (trial: string) => void;
}

/** Memoised, because a key press or a scroll changes few cells and the rest need not be drawn again. */
export function Marks(props: MarksProps) {
  return useMemo(() => marksOf(props), [props.run, props.row, props.column, props.cursor]);
}

function marksOf({ run, row, column, cursor, onFocus }: MarksProps) {
  const controls = column.control === null ? [] : (row.cells[column.control] ?? []);
  return (
    <>
      {row.cells[column.at]?.map(([, , repeat, passed, trial], mark) => {
        const [, , , before, control] = controls.find((each) => each[2] === repeat) ?? [];
        const differs = typeof before === "boolean" && passed !== null && before !== passed;
        const against = before === undefined ? "" : `; the control ${before === null ? "is " : ""}${outcomeOf(before)}`;
        const label = `${row.name}, ${column.label}, repeat ${repeat}: ${outcomeOf(passed)}${against}`;
        return (
          // biome-ignore lint/a11y/useAnchorContent: it has a label, and a hidden child would double the grid's elements
          <a
            key={trial}
            class={`mark ${outcomeOf(passed)}${differs ? " differs" : ""}`}
            href={linkTo({ view: "trial", run, trial: control ?? trial, beside: control && trial })}
            title={label}
            aria-label={label}
            tabIndex={mark === cursor ? 0 : -1}
            onFocus={() => onFocus(trial)}
          />
        );
      })}
    </>
  );
}
