import type { TopLevelSpec } from "vega-lite";
import type { QueryRow } from "../../store/database/query.js";
import { queryStore } from "../../store/database/query.js";
import { queryStudy } from "../../store/database/query-study.js";
import { armColours } from "../charts/theme.js";
import type { Answer } from "../publish.js";
import { paragraph } from "../report.js";
import { type Output, reportOutputs, rowsTable, themedChart } from "./outputs.js";

/** What a cell can put on the page. Each output lands in the cell that made it. */
export interface Sheet {
  /** A paragraph of plain text. Names from the data are safe here. */
  say(text: string): void;
  /** Markdown, as it is. */
  markdown(text: string): void;
  /**
   * A report, or its parts: `answer`, `chart` (the main one), `summary`, `notes`, `provenance`, a section's heading or
   * a chart's file name. An unknown part is an error, so end its name with `?` if it depends on the data.
   */
  show(answer: Answer<unknown>, ...parts: string[]): void;
  /** The first 100 objects, with a column for each key. */
  table(rows: readonly object[]): void;
  /** A Vega-Lite spec in the reports' theme. With an answer, `color: { field: "harness" }` has its arms' colours. */
  chart(title: string, spec: TopLevelSpec, of?: Answer<unknown>): void;
  /** Rows from the store. With an answer, `trials` and `events` hold only that answer's. */
  sql<Row extends object = QueryRow>(query: string, of?: Answer<unknown>): Promise<Row[]>;
  /** The answer's finding. With too few graded trials for one, it stops the notebook and says why. */
  finding<Finding>(answer: Answer<Finding>): Finding;
}

const SOME_ARMS = Array.from({ length: 8 }, (_, at) => ({ harness: String(at), model: "" }));

function paintedByHarness(spec: TopLevelSpec, { context, rows }: Answer<unknown>): TopLevelSpec {
  const color = "encoding" in spec && spec.encoding && "color" in spec.encoding ? spec.encoding.color : undefined;
  if (!color || !("field" in color) || color.field !== "harness" || "scale" in color) return spec;
  const domain = [...new Set(rows.map(({ harness }) => harness))];
  const colourOf = armColours(context.arms ?? rows);
  const scale = { domain, range: domain.map((harness) => colourOf(harness)) };
  return { ...spec, encoding: { ...Reflect.get(spec, "encoding"), color: { ...color, scale } } } as TopLevelSpec;
}

export function openSheet(store: string, put: (outputs: Output[]) => void, onUnfinished: (why: string) => void): Sheet {
  const colourOf = armColours(SOME_ARMS);
  const palette = SOME_ARMS.map(({ harness }) => colourOf(harness));
  return {
    say: (text) => put([paragraph(String(text))]),
    markdown: (text) => put([{ kind: "markdown", text: String(text) }]),
    table: (rows) => put(rowsTable(rows)),
    chart: (title, spec, of) => put([themedChart(title, of ? paintedByHarness(spec, of) : spec, palette)]),
    show(answer, ...parts) {
      if (answer.incomplete) onUnfinished(answer.incomplete);
      put(reportOutputs(answer, parts));
    },
    async sql<Row>(query: string, of?: Answer<unknown>) {
      try {
        return (await (of ? queryStudy(store, query, of) : queryStore(store, query))) as Row[];
      } catch (error) {
        // An error from DuckDB's callbacks has no frame of the cell that awaits it.
        if (error instanceof Error) Error.captureStackTrace(error);
        throw error;
      }
    },
    finding({ finding, incomplete }) {
      if (finding === null) throw new Error(`There is no answer. ${incomplete ?? ""}`.trim());
      if (incomplete) onUnfinished(incomplete);
      return finding;
    },
  };
}
