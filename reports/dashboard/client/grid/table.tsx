import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { isNamed } from "../../../../analysis/compare/arm-labels.js";
import { percent } from "../../../../lib/text/wording.js";
import { keep, kept, useKept } from "../place.js";
import { ArmHead, Marks } from "./cells.js";
import { cursorOn, moved, trialAt } from "./cursor.js";
import { drawn, firstDrawn, LEAST_COLUMN, layoutOf, MARK_GAP } from "./layout.js";
import type { Matrix } from "./matrix.js";

interface Props {
  run: string;
  matrix: Matrix;
  control: string;
  withModel: boolean;
}

/** Draws only what is in sight: a large grid has tens of thousands of links. */
export function GridTable({ run, matrix, control, withModel }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const [trial, setTrial] = useKept<string | undefined>("grid cursor", undefined);
  const [size, setSize] = useState({ width: innerWidth, height: innerHeight });
  const [firstRow, setFirstRow] = useState(0);
  const [firstColumn, setFirstColumn] = useState(0);
  const mustFocus = useRef(trial !== undefined);
  const hadFocus = box.current?.contains(document.activeElement);
  const layout = layoutOf(matrix, size.width);
  const cursor = useMemo(() => cursorOn(matrix, trial), [matrix, trial]);

  function follow() {
    const { scrollTop = 0, scrollLeft = 0 } = box.current ?? {};
    keep("grid scroll", [scrollLeft, scrollTop]);
    setFirstRow(firstDrawn(scrollTop / layout.row));
    setFirstColumn(firstDrawn(layout.columns.findLastIndex(({ left }) => left <= scrollLeft + layout.label)));
  }
  useLayoutEffect(() => {
    const measure = () => setSize({ width: box.current?.clientWidth ?? innerWidth, height: innerHeight });
    measure();
    const [x = 0, y = 0] = kept<number[]>("grid scroll") ?? [];
    box.current?.scrollTo(x, y);
    addEventListener("resize", measure);
    return () => removeEventListener("resize", measure);
  }, []);
  useLayoutEffect(follow, [matrix, size]);
  useLayoutEffect(() => {
    const mark = box.current?.querySelector<HTMLElement>('a[tabindex="0"]');
    // A row that moves to another place in the order loses the focus.
    if (mustFocus.current || (hadFocus && document.activeElement === document.body))
      mark?.focus({ preventScroll: true });
    if (mustFocus.current) mark?.scrollIntoView({ block: "nearest", inline: "nearest" });
    mustFocus.current = false;
  });

  function press(event: KeyboardEvent) {
    const next = cursor && !event.altKey && !event.metaKey ? moved(matrix, cursor, event.key) : undefined;
    if (!next) return;
    event.preventDefault();
    mustFocus.current = true;
    setTrial(trialAt(matrix, next));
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
      >
        <thead>
          <tr aria-rowindex={1}>
            <th class="task">Task</th>
            {columns.map(({ at, column, style }) => (
              <th key={column.at} scope="col" aria-colindex={at + 2} style={style} title={column.label}>
                <ArmHead column={column} isControl={isNamed(column, control)} withModel={withModel} />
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
                      onFocus={setTrial}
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
