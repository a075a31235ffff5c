import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { expect, it } from "vitest";
import { $ } from "zx";
import { tempFolder, writeFiles } from "../support/files.js";

it("ends the demo with a decided verdict on builtin, whatever the config file names", async () => {
  const config = { model: "paid", baseUrl: "http://127.0.0.1:9/v1", tasks: "absent", repeats: 5, category: "none" };
  const cwd = writeFiles(tempFolder(), { "harness-lab.config.json": config });
  const script = [resolve("node_modules/.bin/tsx"), resolve("scripts/demo.ts")];
  const { stdout, stderr } = await $({ cwd, quiet: true })`${script} --sandbox host --json`;
  const { verdict, tasks, report, notes } = JSON.parse(stdout);
  expect({ verdict, tasks }).toEqual({ verdict: "worse", tasks: 12 });
  expect(existsSync(report)).toBe(true);
  expect(notes.join()).toContain("not a language model");
  expect(stderr).toContain(`${script[0]} ${resolve("scripts/init.ts")}`);
});
