import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { transformSync } from "esbuild";
import { expect, it } from "vitest";
import { $ } from "zx";
import { tempFolder } from "../support/files.js";

it("runs the question that examples/new-question.ts adds: planned, live and from its stored run", async () => {
  const snippet = readFileSync("examples/new-question.ts", "utf8");
  const registration = `
    import { COMMANDS } from "./cli/catalogue.js";
    COMMANDS.slowest = { job: "Which task took longest?", examples: [""] };`;
  const scripts = pathToFileURL("dist/scripts/");
  const source = `${registration}\n${snippet}`.replace(
    /from "(.*?)"/g,
    (_, path) => `from "${new URL(path, scripts)}"`,
  );
  const cwd = tempFolder();
  writeFileSync(join(cwd, "slowest.mjs"), transformSync(source, { loader: "ts" }).code);
  const ask = (...flags) =>
    $({ cwd, quiet: true })`${process.execPath} slowest.mjs ${flags} --json`.then(({ stdout }) => JSON.parse(stdout));

  const flags = ["--task-name", "py-parking-fee", "--sandbox", "host", "--name", "one"];
  expect(await ask(...flags, "--dry-run")).toMatchObject({ dryRun: true, trials: 1, stored: 0 });
  const live = await ask(...flags);
  expect(live.answer).toBe("py-parking-fee took longest.");
  expect(readFileSync(live.report, "utf8")).toContain("The slowest task");
  expect(await ask("--from", "one")).toMatchObject({ task: "py-parking-fee", spend: null });
});
