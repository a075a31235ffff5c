import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { percent } from "../../../../analysis/wording.js";
import { ArmHead, Marks } from "./cells.js";
import { type Cursor, moved, settled } from "./cursor.js";
import { drawn, firstDrawn, layoutOf, MARK_GAP } from "./layout.js";
import type { Matrix } from "./matrix.js";

/** Where the grid was when a trajectory was opened from it, for the way back. */
let left: { link: string; cursor: Cursor | undefined; x: number; y: number } | undefined;

interface Props {
  run: string;
  matrix: Matrix;
  control: string;
  withModel: boolean;
}

/** Draws only what is in sight: a large grid has tens of thousands of links. */
export function GridTable({ run, matrix, control, withModel }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const [back] = useState(left?.link === location.hash ? left : undefined);
  const [wanted, setCursor] = useState(back?.cursor);
  const [size, setSize] = useState({ width: innerWidth, height: innerHeight });
  const [firstRow, setFirstRow] = useState(0);
  const [firstColumn, setFirstColumn] = useState(0);
  const mustFocus = useRef(back !== undefined);
  const layout = layoutOf(matrix, size.width);
  const cursor = settled(matrix, wanted);

  function follow() {
    setFirstRow(firstDrawn(box.current?.scrollTop ?? 0, layout.row));
    setFirstColumn(firstDrawn(box.current?.scrollLeft ?? 0, layout.column));
  }
  useLayoutEffect(() => {
    const measure = () => setSize({ width: box.current?.clientWidth ?? innerWidth, height: innerHeight });
    measure();
    if (back) box.current?.scrollTo(back.x, back.y);
    left = undefined;
    addEventListener("resize", measure);
    return () => removeEventListener("resize", measure);
  }, []);
  useLayoutEffect(follow, [matrix, size]);
  useLayoutEffect(() => {
    if (!mustFocus.current) return;
    mustFocus.current = false;
    const mark = box.current?.querySelector<HTMLElement>('a[tabindex="0"]');
    mark?.focus({ preventScroll: true });
    mark?.scrollIntoView({ block: "nearest", inline: "nearest" });
  });

  function press(event: KeyboardEvent) {
    const next = cursor && !event.altKey && !event.metaKey ? moved(matrix, cursor, event.key) : undefined;
    if (!next) return;
    event.preventDefault();
    mustFocus.current = true;
    setCursor(next);
  }
  function leave() {
    left = { link: location.hash, cursor, x: box.current?.scrollLeft ?? 0, y: box.current?.scrollTop ?? 0 };
  }

  const rows = drawn(firstRow, size.height / layout.row, matrix.rows.length, cursor?.row);
  const columns = drawn(firstColumn, size.width / layout.column, matrix.columns.length, cursor?.column).flatMap(
    (at) => {
      const column = matrix.columns[at];
      return column ? { at, column, style: { left: `${layout.label + at * layout.column}px` } } : [];
    },
  );
  const longest = matrix.columns.reduce((most, { harness }) => Math.max(most, harness.length), 1);
  const nameLines = Math.min(3, Math.ceil((longest * 8) / (layout.column - 16)));
  const sizes = {
    "--label": `${layout.label}px`,
    "--column": `${layout.column}px`,
    "--row": `${layout.row}px`,
    "--mark": `${layout.mark}px`,
    "--gap": `${MARK_GAP}px`,
    "--per-line": String(layout.perLine),
    "--name-lines": String(nameLines),
    "--head": `${38 + 16 * (nameLines + (withModel ? 1 : 0))}px`,
  };
  return (
    <div class="card grid" ref={box} style={sizes} onScroll={follow}>
      <table
        aria-label="Trials by task and arm"
        aria-rowcount={matrix.rows.length + 1}
        aria-colcount={matrix.columns.length + 1}
        style={{ width: `${layout.label + matrix.columns.length * layout.column}px` }}
        onKeyDown={press}
        onClick={leave}
      >
        <thead>
          <tr aria-rowindex={1}>
            <th class="task">Task</th>
            {columns.map(({ at, column, style }) => (
              <th key={column.at} scope="col" aria-colindex={at + 2} style={style} title={column.label}>
                <ArmHead column={column} isControl={column.harness === control} withModel={withModel} />
              </th>
            ))}
          </tr>
        </thead>
        <tbody style={{ height: `${matrix.rows.length * layout.row}px` }}>
          {rows.map((place) => {
            const row = matrix.rows[place];
            if (!row) return null;
            return (
              <tr key={row.name} aria-rowindex={place + 2} style={{ top: `${place * layout.row}px` }}>
                <th scope="row" class="task" title={[row.name, row.category, row.split].filter(Boolean).join(" · ")}>
                  <span>{row.name}</span>
                  <span class="muted wide-only">{percent(row.rate, 0)}</span>
                </th>
                {columns.map(({ at, column, style }) => (
                  <td key={column.at} aria-colindex={at + 2} style={style}>
                    <Marks
                      run={run}
                      row={row}
                      column={column}
                      cursor={cursor?.row === place && cursor.column === at ? cursor.mark : undefined}
                      onFocus={(mark) => setCursor({ row: place, column: at, mark })}
                    />
                  </td>
                ))}
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
