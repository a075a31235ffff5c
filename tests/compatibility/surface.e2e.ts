import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { settingsSchema } from "../../experiments/options.js";
import * as lab from "../../index.js";
import { QUESTIONS } from "../../reports/dashboard/routes.js";
import { COMMANDS } from "../../scripts/cli/catalogue.js";
import { EXIT } from "../../scripts/cli/main.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { needs } from "../support/services.js";
import { git, repositoryWith } from "../work/project.js";
import { runCommand, scriptOf, storeCommands, workCommands } from "./commands.js";
import { serve, unpack } from "./fixtures.js";
import { librarySurface } from "./library-types.js";
import { expectListed, expectReleased, fieldsOf, type Surface } from "./released.js";
import { builder, hasty } from "./scenario.js";

/** The keys and fixed values that a JSON Schema allows, by path. */
function keysOf(schema, path: string, surface: Surface = {}): Surface {
  const values = [...(schema.enum ?? []), ...("const" in schema ? [schema.const] : [])];
  const names = [...Object.keys(schema.properties ?? {}), ...values.map((value) => `=${value}`)];
  surface[path] = [...(surface[path] ?? []), ...names];
  for (const [key, child] of Object.entries(schema.properties ?? {})) keysOf(child, `${path}.${key}`, surface);
  for (const choice of [schema.anyOf, schema.oneOf, schema.allOf].flat()) if (choice) keysOf(choice, path, surface);
  for (const child of [schema.items, schema.additionalProperties])
    if (typeof child === "object") keysOf(child, `${path}.*`, surface);
  return surface;
}

describe("the public surface keeps", () => {
  needs("git");

  it("each command's arguments, flags and choices, and the exit codes", async () => {
    const surface: Surface = { "exit codes": Object.entries(EXIT).map(([name, code]) => `${name}=${code}`) };
    for (const name of Object.keys(COMMANDS)) {
      const [{ options, registeredArguments }] = await scriptOf(name);
      surface[name] = [
        ...registeredArguments.map((_, at) => `argument-${at + 1}`),
        ...options.map(({ long, required, optional }) => `${long}${required ? "=VALUE" : optional ? "[=VALUE]" : ""}`),
      ];
      for (const [at, { argChoices }] of registeredArguments.entries())
        surface[`${name} argument-${at + 1}`] = argChoices ?? [];
      for (const { long, argChoices } of options) surface[`${name} ${long}`] = argChoices ?? [];
    }
    expectReleased("commands", surface);
  });

  // This reads the list of flags, so it comes after the test that updates that.
  it("the library's exports, and their members", () => {
    const surface = librarySurface();
    expect(Object.keys(lab).filter((name) => !surface[`export ${name}`]?.includes("value"))).toEqual([]);
    const { exports, bin } = JSON.parse(readFileSync("package.json", "utf8"));
    expectReleased("library", { ...surface, "package exports": Object.keys(exports), "package bin": Object.keys(bin) });
  });

  it("the fields that each command prints with --json", async () => {
    const [stored, worked] = [unpack("store-1.tar.gz"), unpack("work-1.tar.gz")];
    const repository = repositoryWith({ "answer.txt": "0\n" });
    writeFiles(repository, { "answer.txt": "42\n", "tests/answer.sh": "grep -x 42 answer.txt\n" });
    git(repository, "add", "-A");
    git(repository, "commit", "-qm", "Make the answer file hold the number 42");
    vi.stubEnv("DOCKER_HOST", `unix://${join(stored.folder, "no.sock")}`);
    onTestFinished(() => void vi.unstubAllEnvs());
    const making = [
      "--git",
      repository,
      "--test-command",
      "bash tests/answer.sh",
      "--out",
      "made",
      "--sandbox",
      "host",
    ];
    const { url } = await serve(hasty);
    const critic = await serve(() => ({ text: JSON.stringify({ scope: { reason: "It is small.", score: 4 } }) }));
    writeFiles(stored.folder, { "scope.md": "It does only what was asked.\n" });
    const inStore = (line: string) => [...line.split(" "), "--store", "store"];
    const oneTask = "--tasks tasks/task-1 --sandbox host";
    const uses = {
      ...storeCommands(url, stored.expected.candidates[0].id),
      // The fixture's trials have no evidence, so these commands read a new run.
      "run-benchmark --name": inStore(`run-benchmark --name new ${oneTask} --model scripted --base-url ${url}`),
      show: inStore("show new task-1"),
      judge: inStore(`judge --from new --rubric scope.md --model critic --base-url ${critic.url}`),
      regrade: inStore(`regrade --from new --name regraded ${oneTask}`),
      shell: inStore("shell tasks/task-1 --sandbox host --exec true"),
      "runs delete": inStore("runs delete regraded"),
      ...workCommands((await serve(builder)).url),
      "make-tasks": ["make-tasks", ...making],
      init: ["init", repository, "--tasks", "made", "--sandbox", "host"],
      doctor: ["doctor", "--tasks", "tasks"],
    };
    const surface: Surface = {};
    for (const [use, words] of Object.entries(uses)) {
      const { json } = await runCommand(words, words[0] === "work" ? worked.folder : stored.folder);
      expect(json.error, use).toBeUndefined();
      fieldsOf(json, use, surface);
    }
    fieldsOf((await runCommand(["report", "--from", "absent"], stored.folder)).json, "any that fails", surface);
    // A worker needs Redis. It prints what runWorker returns, which the library's list holds.
    expect(
      Object.keys(COMMANDS).filter((name) => name !== "worker" && !Object.values(uses).some(([one]) => one === name)),
    ).toEqual([]);
    expectReleased("json", surface);
  });

  it("the columns of the SQL views, with their types", async () => {
    const surface: Surface = {};
    for (const view of ["trials", "events"]) {
      const columns = await lab.queryStore(tempFolder(), `DESCRIBE ${view}`);
      surface[view] = columns.map(({ column_name, column_type }) => `${column_name}=${column_type}`);
    }
    expectReleased("sql", surface);
  });

  it("the keys of harness.json and of the config file", () => {
    const harness = keysOf(JSON.parse(readFileSync("harness/harness.schema.json", "utf8")), "harness");
    const config = lab.z.toJSONSchema(settingsSchema, { io: "input", unrepresentable: "any" });
    expectReleased("settings", keysOf(config, "config", harness));
  });

  it("the dashboard's paths and views", async () => {
    const { store, expected } = unpack("store-1.tar.gz");
    const { url, close } = await lab.serveDashboard({ store, port: 0 });
    onTestFinished(close);
    const surface: Surface = { paths: [], views: [] };
    for (const path of ["/", "/health", "/api", "/api/version"])
      if ((await fetch(new URL(path, url))).ok) surface.paths.push(path);
    const { trial } = expected.tables.trials.find(({ run }) => run === "forked");
    const runs = { attribution: "ablation", transfer: "imported" };
    for (const view of ["runs", "candidates", "run", "grid", "trial", ...QUESTIONS]) {
      const reply = await (await fetch(`${url}api?view=${view}&run=${runs[view] ?? "forked"}&trial=${trial}`)).json();
      expect(reply, view).not.toHaveProperty("problem");
      surface.views.push(view);
    }
    expectReleased("dashboard", fieldsOf(await (await fetch(`${url}health`)).json(), "/health", surface));
  });
});

it("a list takes an addition by an update, and never a removal", () => {
  const path = join(writeFiles(tempFolder(), { list: "compare: --control\n" }), "list");
  expect(() => expectListed(path, { compare: ["--control", "--new"] }, false)).toThrow("npm run surface");
  expectListed(path, { compare: ["--control", "--new"] }, true);
  expect(() => expectListed(path, { compare: ["--renamed", "--new"] }, true)).toThrow("compare: --control");
});
