import type { Argument, Command, Option } from "commander";
import { notebookCommand } from "../../reports/notebook/flags.js";
import { COMMANDS } from "../../scripts/cli/catalogue.js";
import { EXIT } from "../../scripts/cli/main.js";
import { scriptOf } from "../compatibility/commands.js";
import { releasedList } from "../compatibility/released.js";
import { exportNamed } from "./doc-comments.js";
import { code, codeList, described, page, type Row, table } from "./markdown.js";

function inputRow(command: string, term: string, { description, argChoices }: Argument | Option): Row {
  const meaning = described(`${command} ${term}`, description);
  return [code(term), argChoices ? `${meaning} One of ${codeList(argChoices)}.` : meaning];
}

/** The arguments and flags, in the groups that `--help` shows. */
function inputTables(name: string, { registeredArguments, options }: Command): string[] {
  const rows = registeredArguments.map((one) =>
    inputRow(name, one.required ? `<${one.name()}>` : `[${one.name()}]`, one),
  );
  const flagTables = [...new Set(options.map((option) => option.helpGroupHeading))].map((heading) => {
    const flags = options.filter((option) => option.helpGroupHeading === heading);
    return table(
      [heading?.replace(/:$/, "") ?? "Flag", "Meaning"],
      flags.map((option) => {
        const [term, meaning] = inputRow(name, option.flags, option);
        return [term, option.mandatory ? `${meaning} Required.` : meaning];
      }),
    );
  });
  return [table(["Argument", "Meaning"], rows), ...flagTables];
}

/** The fields that `npm run surface` saw the command print, down to those of the document's own objects. */
function jsonTable(name: string): string {
  const shallow = new RegExp(`^${name}( [^.]+)?(\\.[^.]+)?$`);
  const rows = Object.entries(releasedList("json"))
    .filter(([path]) => shallow.test(path))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([path, fields]) => [code(path), codeList(fields)]);
  return table(["With `--json`", "Fields"], rows);
}

function exitCodeTable(): string {
  const { members } = exportNamed("scripts/cli/main.ts", "EXIT");
  const rows = members.map(({ name, comment }) => [String(EXIT[name]), described(`EXIT.${name}`, comment)]);
  return table(["Code", "Meaning"], rows);
}

export async function commandsPage(): Promise<string> {
  const sections: string[] = [];
  for (const [name, { job, examples }] of Object.entries(COMMANDS)) {
    const [program] = await scriptOf(name);
    const lines = examples.map((example: string) => `harness-lab ${name} ${example}`.trimEnd());
    const usage = ["```sh", ...lines, "```"].join("\n");
    sections.push(`## ${name}`, described(name, job), usage, ...inputTables(name, program), jsonTable(name));
  }
  return page(
    "Commands",
    "In a clone, write `npx tsx scripts/NAME.ts` for `harness-lab NAME`. With `--json`, a command that fails prints `{ error }`.",
    Object.keys(COMMANDS)
      .map((name) => `[${name}](#${name})`)
      .join(" · "),
    "## Exit codes",
    exitCodeTable(),
    ...sections,
    "## Notebooks",
    "Every notebook takes these flags beside its own.",
    ...inputTables("A notebook's", notebookCommand("notebook", {})),
  );
}
