import { useMemo } from "preact/hooks";
import { counterparts } from "../../trajectory/differences.js";
import type { TrialPage } from "../../trajectory/page.js";
import type { Cell, Row } from "../../trajectory/rows.js";
import type { Entry } from "../../trajectory/steps.js";
import { EntryView } from "./entry.js";
import { compact, duration } from "./figures.js";
import { FoldScope } from "./text.js";

/** A trial as one column of the view. */
export interface Column {
  page: TrialPage;
  name: string;
}

export const tinted = ({ page }: Column) => ({ "--arm": page.arm.colour });

interface CellProps {
  cell: Cell;
  columns: Column[];
  search: RegExp | null;
  /** In two columns: whose it is. */
  name?: string;
  others?: Map<Entry, Entry>;
}

function CellView({ cell, columns, search, name, others }: CellProps) {
  const { role, tokens, ms, shared, patterns, continued, entries, onlyIn } = cell;
  const ownerOf = (item: object) => columns[onlyIn?.get(item) ?? -1]?.name;
  const costs = [
    shared && "reused reply",
    tokens !== null && `${compact(tokens)} tokens`,
    ms !== null && ms >= 100 && duration(ms),
  ];
  return (
    <>
      {name && <span class="tj-whose">{name}</span>}
      {!continued && <span class="tj-costs">{costs.filter(Boolean).join(" · ")}</span>}
      {role !== "agent" && <span class="tj-role">{role}</span>}
      {entries.map((entry, at) => (
        <EntryView
          key={at}
          entry={entry}
          search={search}
          against={others && (others.get(entry) ?? null)}
          onlyIn={ownerOf(entry)}
        />
      ))}
      {entries.length === 0 && <p class="tj-aside">Nothing here.</p>}
      {patterns.map((pattern) => (
        <p key={pattern.name} class="tj-pattern">
          <b>{pattern.name}</b> {pattern.meaning}
          {ownerOf(pattern) && ` Only in ${ownerOf(pattern)}.`}
        </p>
      ))}
    </>
  );
}

interface Props {
  row: Row;
  columns: Column[];
  search: RegExp | null;
  link: string;
  current: boolean;
}

export function RowView({ row, columns, search, link, current }: Props) {
  const { kind, number, cells } = row;
  const [left, right] = cells;
  const others = useMemo(
    () => (kind === "fork" ? counterparts(left?.entries ?? [], right?.entries ?? []) : undefined),
    [kind, left, right],
  );
  const label = number === 0 ? "The prompt" : `Step ${number}`;
  return (
    <section
      class={`tj-row tj-${kind}-row`}
      data-step={number}
      aria-label={label}
      aria-current={current ? "step" : undefined}
      tabIndex={-1}
    >
      <a class="tj-number" href={link} aria-label={`Link to ${label.toLowerCase()}`}>
        {number}
      </a>
      {cells.map((cell, side) => {
        const column = kind === "single" ? undefined : columns[side];
        if (!cell) return <div key={side} class="tj-absent" />;
        return (
          <div key={side} class={`tj-cell ${column ? `tj-side-${side}` : ""}`} style={column && tinted(column)}>
            <FoldScope.Provider value={`${kind} ${number} ${side}`}>
              <CellView cell={cell} columns={columns} search={search} name={column?.name} others={others} />
            </FoldScope.Provider>
          </div>
        );
      })}
    </section>
  );
}
