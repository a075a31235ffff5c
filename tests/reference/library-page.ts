import { type Documented, exportsOf } from "./doc-comments.js";
import { code, described, page, table } from "./markdown.js";

function namesTable(names: Documented[]): string {
  const rows = names.map(({ name, parameters, comment }) => [code(name + parameters), described(name, comment)]);
  return table(["Name", "Description"], rows);
}

export function libraryPage(): string {
  const all = exportsOf("index.ts", "Notebook").sort((a, b) => a.name.localeCompare(b.name, "en"));
  const ours = all.filter(({ name }) => name !== "z");
  return page(
    "The library",
    "The package `harness-lab` exports these names, and zod's `z` for a tool's parameters. [development.md](../development.md) shows how to use them.",
    "## Functions and classes",
    namesTable(ours.filter(({ isValue }) => isValue)),
    "## Types",
    namesTable(ours.filter(({ isValue }) => !isValue)),
    "## Members of Notebook",
    namesTable(ours.flatMap(({ members }) => members)),
  );
}
