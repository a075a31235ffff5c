import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { bundledTasksFolder } from "../../../benchmark/load/load-tasks.js";
import { COMMANDS } from "../../../scripts/cli/catalogue.js";
import { cli, cliJson } from "../../support/cli.js";
import { tempFolder, writeFiles } from "../../support/files.js";
import { openLab, solver, stepOf } from "./lab.js";

const KEY = "sk-test-0123456789abcdef";

function everythingIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join("\n");
}

describe("run-benchmark", () => {
  it("prints one JSON document and writes a report with charts, and the key reaches only the endpoint", async () => {
    const lab = await openLab((request) =>
      stepOf(request) === 1
        ? { calls: [{ name: "terminal", arguments: { command: "env; echo 42 > answer.txt" } }] }
        : { text: "Done." },
    );
    const ended = await cliJson(["run-benchmark", ...lab.flags, "--api-key-env", "MY_KEY"], lab.folder, {
      MY_KEY: KEY,
    });
    const arm = { model: "scripted", trials: 2, passed: 2, ungraded: 0, tokens: expect.any(Number) };
    expect(ended).toMatchObject({
      code: 0,
      json: {
        run: "trial-run",
        arms: [
          { ...arm, harness: "baseline" },
          { ...arm, harness: "check-before-finish" },
        ],
      },
    });
    expect(ended.stderr).toMatch(/Sandbox: host.*Verdict: .*Report: /s);
    const charts = [...readFileSync(ended.json.report, "utf8").matchAll(/\]\((.+\.svg)\)/g)].map(([, file]) => file);
    expect(charts.length).toBeGreaterThanOrEqual(3);
    for (const chart of charts) expect(readFileSync(join(dirname(ended.json.report), chart), "utf8")).toContain("<svg");
    expect(lab.endpoint.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
    expect(everythingIn(lab.options.store) + ended.stdout + ended.stderr).not.toContain(KEY);
  });

  it("runs offline with nothing but Node and bash, and skips Python tasks by name", async () => {
    const folder = tempFolder();
    const PATH = join(folder, "bin");
    mkdirSync(PATH);
    const absent = /^(python|bwrap|docker|git|rg$)/;
    const programs = new Map(
      ["/bin", "/usr/bin"].flatMap((place) => readdirSync(place).map((name) => [name, join(place, name)])),
    );
    for (const [name, path] of programs)
      if (/^[a-z0-9]+$/.test(name) && !absent.test(name)) symlinkSync(path, join(PATH, name));
    const tasks = ["js-byte-range", "py-shipping-bands"].flatMap((task) => [
      "--tasks",
      join(bundledTasksFolder(), task),
    ]);
    const ended = await cli(["run-benchmark", ...tasks], folder, { PATH, DOCKER_HOST: `unix://${folder}/none.sock` });
    expect(ended.stderr).toMatch(/Sandbox: host \(no isolation/);
    expect(ended).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/not a language model.*python3 is not installed: py-shipping-bands.*real model/s),
    });
  });

  it("exits with 1 and gives no score when nothing listens", async () => {
    const lab = await openLab(solver);
    await lab.endpoint.close();
    const { code, json, stderr } = await cliJson(["run-benchmark", ...lab.flags, "--retries", "0"], lab.folder);
    expect([code, json.arms[0].ungraded, json.arms[0].passRate]).toEqual([1, 2, null]);
    expect(stderr + readFileSync(json.report, "utf8")).not.toMatch(/\b0(\.0)?%/);
  });

  it("takes defaults from a config file saved on Windows, and flags over it", async () => {
    const lab = await openLab(solver);
    const config = {
      tasks: "tasks",
      sandbox: "host",
      repeats: 5,
      model: "own/small",
      profiles: { own: { baseUrl: lab.endpoint.url } },
    };
    writeFiles(lab.folder, {
      "harness-lab.config.json": `\uFEFF${JSON.stringify(config, null, 2).replaceAll("\n", "\r\n")}`,
    });
    const { json } = await cliJson(["run-benchmark", "--dry-run", "--repeats", "2"], lab.folder);
    expect(json).toMatchObject({ trials: 8, sandbox: "host", arms: [{ model: "own/small" }, { model: "own/small" }] });
  });
});

describe("bad input", () => {
  it.concurrent.for([
    ["a wrong flag", ["--repeat", "2"], {}, /unknown option '--repeat'.*--repeats/s],
    ["a wrong number", ["--repeats", "two"], {}, /--repeats.*whole number/],
    ["a wrong harness", ["--harness", "basline"], {}, /no harness "basline".*"baseline"/],
    ["a wrong profile", ["--model", "opnai/gpt"], {}, /opnai.*"openai"/],
    ["a missing key", ["--model", "openai/gpt", "--sandbox", "host"], {}, /OPENAI_API_KEY/],
    ["a run name with a slash", ["--name", "../up"], {}, /cannot name a run/],
    ["a store that is a file", ["--store", "file"], { file: "text" }, /store.*file/],
    [
      "a wrong config key",
      [],
      { "harness-lab.config.json": { repeat: 2 } },
      /config\.json: unknown key "repeat".*"repeats"/,
    ],
  ])(
    "%s exits with 2, names the mend and shows no stack",
    async ([, flags, files, message], { expect, onTestFinished }) => {
      const folder = writeFiles(tempFolder(onTestFinished), files);
      const { code, stderr } = await cli(["run-benchmark", ...flags], folder, { OPENAI_API_KEY: "" });
      expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
      expect(stderr).not.toMatch(/\n\s+at /);
      expect(existsSync(join(folder, ".harness-lab"))).toBe(false);
    },
  );

  it.each([401, 404])("a probe answered with %i stops the run before any trial", async (status) => {
    const lab = await openLab(solver, 1, { probe: { status } });
    const { code, stderr } = await cli(["run-benchmark", ...lab.flags], lab.folder);
    expect([code, lab.endpoint.calls, stderr]).toEqual([2, 0, expect.stringContaining(String(status))]);
  });
});

describe("the other commands", () => {
  it("each have a script, and help with an example", async () => {
    const scripts = readdirSync("scripts").flatMap((name) => (name.endsWith(".ts") ? [name.slice(0, -3)] : []));
    expect(Object.keys(COMMANDS).sort()).toEqual(scripts.sort());
    for (const name of scripts) {
      expect(await cli([name, "--help"], ".")).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(`Examples?:\n  harness-lab ${name}`),
      });
    }
    expect(await cli(["compar"], ".")).toMatchObject({ code: 2, stderr: expect.stringContaining('"compare"') });
  });

  it("candidates new scaffolds a harness whose own tool runs, and overwrites nothing", async () => {
    const lab = await openLab(
      (request) =>
        stepOf(request) === 1
          ? { calls: [{ name: "count_lines", arguments: { path: "answer.txt" } }] }
          : { text: "Done." },
      1,
    );
    expect((await cli(["candidates", "new", "mine"], lab.folder)).code).toBe(0);
    await lab.run({ harness: "mine" });
    expect(await lab.query("SELECT output FROM events WHERE tool = 'count_lines'")).toEqual([
      { output: "answer.txt has 1 lines." },
    ]);
    expect(await cli(["candidates", "new", "mine"], lab.folder)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("exists already"),
    });
  });

  it("doctor says what is absent and how to mend it, and fails on a model that it was asked about", async () => {
    const lab = await openLab(solver, 1, { probe: { status: 404 } });
    writeFiles(lab.folder, { "harness-lab.config.json": { profiles: { openai: { timeout: 60 } } } });
    const { code, json } = await cliJson(["doctor", "--model", "m", "--base-url", lab.endpoint.url], lab.folder, {
      OPENAI_API_KEY: "never-sent",
      DOCKER_HOST: `unix://${lab.folder}/none.sock`,
    });
    const check = (name) => json.checks.find((one) => one.name === name);
    expect(check("docker")).toMatchObject({ status: "absent", detail: expect.stringContaining("set DOCKER_HOST") });
    expect(check("keys").detail).toMatch(/^set: OPENAI_API_KEY/);
    expect([code, check("node").status, check("m").status]).toEqual([1, "ok", "broken"]);
  });
});
