import { readdirSync, readFileSync } from "node:fs";
import { ADAPTERS } from "../../harness/cli-agents/adapters.js";
import { harnessFileSchema } from "../../harness/config/harness-file.js";
import { SHIPPED_TOOLS } from "../../harness/config/shipped-components.js";
import { code, codeList, described, page, type Row, table } from "./markdown.js";
import { keyRows, keyTable } from "./schema-keys.js";

/** The keys that have a section of their own. */
const SECTIONS = ["tools", "middleware", "hooks", "limits", "mcp", "agent", "workflow"];

function harnessTable(): string {
  const rows = readdirSync("harness/library").map((name) => {
    const file = JSON.parse(readFileSync(`harness/library/${name}/harness.json`, "utf8"));
    const { $schema: _schema, extends: parent, description, ...set } = file;
    const keys = Object.entries(set).flatMap(([key, value]) =>
      value?.constructor === Object ? Object.keys(value).map((inner) => `${key}.${inner}`) : key,
    );
    return [code(name), parent ? code(parent) : "", codeList(keys), described(name, description)];
  });
  return table(["Harness", "Extends", "Sets", "Description"], rows);
}

function toolTable(): string {
  const rows = [...SHIPPED_TOOLS].map(([name, { make, settings }]) => {
    const parameters = Object.entries(make(settings.parse({})).parameters.shape);
    const names = parameters.map(([key, schema]) => (schema.safeParse(undefined).success ? `${key}?` : key));
    return [code(name), codeList(names)];
  });
  return table(["Tool", "The model's arguments"], rows);
}

function cliTable(): string {
  const rows = Object.entries(ADAPTERS).map(([name, adapter]) => [
    code(name),
    adapter.version,
    code(adapter.origin(adapter.version, "x64").spec),
    codeList(adapter.protocols),
    code(adapter.instructionFile),
    codeList(adapter.skillsFolders.slice(0, 1)),
    codeList(adapter.mcpTransports),
    adapter.turnCapFlag ? code(adapter.turnCapFlag) : "",
  ]);
  return table(
    ["CLI", "Version", "Package on x64", "Protocols", "Instruction file", "Skills", "MCP", "Turn cap"],
    rows,
  );
}

export function harnessPage(): string {
  const rows = keyRows(harnessFileSchema);
  const topKey = ([path]: Row): string => path.split(/[`.]/)[1];
  return page(
    "harness.json",
    "In a key, `NAME` stands for a name of your choice. `harness/harness.schema.json` gives editors the same descriptions.",
    keyTable(rows.filter((row) => !SECTIONS.includes(topKey(row)))),
    ...SECTIONS.flatMap((key) => [`## ${key}`, keyTable(rows.filter((row) => topKey(row) === key))]),
    "## Shipped harnesses",
    harnessTable(),
    "## Shipped tools",
    toolTable(),
    "## Shipped agent CLIs",
    "A CLI speaks its profile's protocol if it can, and otherwise the first that is listed.",
    cliTable(),
  );
}
