import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { percent } from "../../../../lib/text/wording.js";
import { ArmHead, Marks } from "./cells.js";
import { type Cursor, moved, settled } from "./cursor.js";
import { drawn, firstDrawn, LEAST_COLUMN, layoutOf, MARK_GAP } from "./layout.js";
import type { Matrix } from "./matrix.js";

/** Where the grid was when a trajectory was opened from it, for the way back. */
let savedPosition: { link: string; cursor: Cursor | undefined; x: number; y: number } | undefined;

interface Props {
  run: string;
  matrix: Matrix;
  control: string;
  withModel: boolean;
}

/** Draws only what is in sight: a large grid has tens of thousands of links. */
export function GridTable({ run, matrix, control, withModel }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const [back] = useState(savedPosition?.link === location.hash ? savedPosition : undefined);
  const [wanted, setCursor] = useState(back?.cursor);
  const [size, setSize] = useState({ width: innerWidth, height: innerHeight });
  const [firstRow, setFirstRow] = useState(0);
  const [firstColumn, setFirstColumn] = useState(0);
  const mustFocus = useRef(back !== undefined);
  const layout = layoutOf(matrix, size.width);
  const cursor = settled(matrix, wanted);

  function follow() {
    const { scrollTop = 0, scrollLeft = 0 } = box.current ?? {};
    setFirstRow(firstDrawn(scrollTop / layout.row));
    setFirstColumn(firstDrawn(layout.columns.findLastIndex(({ left }) => left <= scrollLeft + layout.label)));
  }
  useLayoutEffect(() => {
    const measure = () => setSize({ width: box.current?.clientWidth ?? innerWidth, height: innerHeight });
    measure();
    if (back) box.current?.scrollTo(back.x, back.y);
    savedPosition = undefined;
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
    savedPosition = { link: location.hash, cursor, x: box.current?.scrollLeft ?? 0, y: box.current?.scrollTop ?? 0 };
  }

  const rows = drawn(firstRow, size.height / layout.row, cursor?.row);
  const columns = drawn(firstColumn, (size.width - layout.label) / LEAST_COLUMN, cursor?.column).flatMap((at) => {
    const { column, left, width } = layout.columns[at] ?? {};
    return column ? { at, column, style: { left: `${left}px`, width: `${width}px` } } : [];
  });
  const sizes = {
    "--label": `${layout.label}px`,
    "--row": `${layout.row}px`,
    "--mark": `${layout.mark}px`,
    "--gap": `${MARK_GAP}px`,
    "--name-lines": String(layout.nameLines),
    "--head": `${38 + 16 * (layout.nameLines + (withModel ? 1 : 0))}px`,
  };
  return (
    <div class="card grid" ref={box} style={sizes} onScroll={follow}>
      <table
        aria-label="Trials by task and arm"
        aria-rowcount={matrix.rows.length + 1}
        aria-colcount={matrix.columns.length + 1}
        style={{ width: `${layout.width}px` }}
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
