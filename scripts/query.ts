import { command } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const ROWS_SHOWN = 200;
const CELL_WIDTH = 80;

function cellText(value: unknown): string {
  if (value === null) return "NULL";
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.length > CELL_WIDTH ? `${text.slice(0, CELL_WIDTH - 1)}…`.toWellFormed() : text;
}

await main(
  command("query").argument("<sql>", "one DuckDB query, in quotes"),
  async ({ lab, options, args, terminal }) => {
    const rows = await lab.queryStore(options.store, args[0] ?? "");
    terminal.document(rows);
    if (options.json) return EXIT.done;
    const [first] = rows;
    if (first)
      terminal.table(
        Object.keys(first),
        rows.slice(0, ROWS_SHOWN).map((row) => Object.values(row).map(cellText)),
      );
    else terminal.say("No rows.");
    if (rows.length > ROWS_SHOWN) terminal.say(`… and ${rows.length - ROWS_SHOWN} more rows. --json prints all.`);
    return EXIT.done;
  },
);
