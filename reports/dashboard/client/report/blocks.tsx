import { UNKNOWN, whole } from "../../../../lib/text/wording.js";
import type { Table } from "../../../report.js";
import type { PageBlock } from "../../pages.js";
import { matches } from "../controls.js";
import { Scroller } from "../parts.js";
import { Patch } from "../patch.js";
import { useKept } from "../place.js";
import { Chart } from "./chart.js";

const FIRST_ROWS = 15;
const FIGURE = /^[<≥≤]? ?[-+−$]?\d[\d,./]* ?(%|×|[kMBsh]|min|points?)?( (to|of) .*| \(.*\))?$/;

export function BlockView({ block }: { block: PageBlock }) {
  if (block.kind === "chart") return <Chart svg={block.svg} description={block.description} />;
  if (block.kind === "paragraph") return <p>{block.text}</p>;
  if (block.kind === "code")
    return block.language === "diff" ? <Patch patch={block.text} /> : <pre class="code">{block.text}</pre>;
  if (block.kind !== "list") return null;
  return (
    <ul>
      {block.items.map((item) => (
        <li key={item}>{item}</li>
      ))}
    </ul>
  );
}

export function DataTable({ table, label, search }: { table: Table; label: string; search: string | undefined }) {
  const [isWhole, setWhole] = useKept(`table ${label} ${table.headers}`, false);
  const rows = table.rows.filter((row) => matches(search, ...row) || matches(search, label, ...table.headers));
  const shown = isWhole || rows.length <= FIRST_ROWS + 5 ? rows : rows.slice(0, FIRST_ROWS);
  const kinds = table.headers.map((_, at) => kindOf(table.rows.map((row) => row[at] ?? "")));
  if (rows.length === 0) return <p class="muted">No row of this table matches.</p>;
  return (
    <div class="table">
      <Scroller label={label}>
        <table class="data">
          <thead>
            <tr>
              {table.headers.map((header, at) => (
                <th key={at} class={kinds[at]}>
                  {header}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, place) => (
              <tr key={place}>
                {row.map((cell, at) => (
                  <td key={at} class={kinds[at]}>
                    {cell}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
      {rows.length > FIRST_ROWS + 5 && (
        <button type="button" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? `Show the first ${FIRST_ROWS}` : `Show all ${whole(rows.length)} rows`}
        </button>
      )}
    </div>
  );
}

function kindOf(cells: string[]): string {
  const filled = cells.filter((cell) => cell !== "" && cell !== UNKNOWN);
  if (filled.length > 0 && filled.every((cell) => FIGURE.test(cell))) return "number";
  return filled.some((cell) => cell.length > 32) ? "long" : "short";
}
