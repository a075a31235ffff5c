import { queryStore } from "../../store/database/query.js";
import { VIEW_COLUMNS } from "../../store/database/view-columns.js";
import { OURS_ONLY, OUTCOME_FALLBACKS, TABLE_COLUMNS } from "../../store/formats/tables/columns.js";
import { tempFolder } from "../support/files.js";
import { code, codeList, described, page, table } from "./markdown.js";

/** The names and types come from DuckDB, so a column that a migration adds cannot be left out. */
async function viewTable(view: keyof typeof VIEW_COLUMNS): Promise<string> {
  const columns = await queryStore(tempFolder(), `DESCRIBE ${view}`);
  const rows = columns.map(({ column_name: name, column_type: type }) => [
    code(String(name)),
    String(type),
    described(`${view}.${name}`, VIEW_COLUMNS[view][String(name)]),
  ]);
  return table(["Column", "Type", "Meaning"], rows);
}

function headerTable(): string {
  const rows = TABLE_COLUMNS.filter(({ name }) => !OURS_ONLY.includes(name)).map(({ name, otherNames }) => [
    code(name),
    codeList(otherNames?.split(" ") ?? []),
    codeList(OUTCOME_FALLBACKS.filter(({ field }) => field === name).flatMap(({ names }) => names)),
  ]);
  return table(["Column", "Also understood", "With no other outcome column"], rows);
}

export async function columnsPage(): Promise<string> {
  return page(
    "Columns",
    "`harness-lab query` reads the two views below. An unknown value is null, never 0.",
    "## trials",
    await viewTable("trials"),
    "## events",
    await viewTable("events"),
    "## Headers recognised on import",
    "Case, spaces and punctuation in a header do not matter. `--column OURS=THEIRS` names any other header.",
    headerTable(),
    `${codeList(OURS_ONLY)} have our meaning only in a table that harness-lab exported.`,
  );
}
