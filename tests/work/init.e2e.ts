import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { settingsOf } from "../../experiments/options.js";
import { loadHarness } from "../../harness/config/load-harness.js";
import { FIRST_MODELS } from "../../harness/models/model-names.js";
import { keyVariables } from "../../harness/models/profiles.js";
import { listFiles } from "../../lib/files/tree.js";
import { chooseAgent } from "../../work/onboarding/choose-agent.js";
import { init } from "../../work/onboarding/init.js";
import { survey } from "../../work/onboarding/survey.js";
import { feature, newRepository, START } from "../benchmark/make-tasks/repository.js";
import { cliJson } from "../support/cli.js";
import { startEndpoint, wireText } from "../support/endpoint.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { needs } from "../support/services.js";

const MAKEFILE = { Makefile: "test:\n\tbash run.sh\n" };
const RULE = "Write each function on one line.";
const onHost = { sandbox: "host" } as const;

const textsIn = (folder: string) =>
  Object.fromEntries(
    listFiles(folder, (path) => !path.endsWith(".git")).map((path) => [path, readFileSync(join(folder, path), "utf8")]),
  );

describe("init", () => {
  needs("git");
  beforeEach(() => {
    for (const variable of keyVariables({})) vi.stubEnv(variable, "");
    return () => void vi.unstubAllEnvs();
  });

  it("prints a priced command that runs, changes nothing a second time, and leaves one file for git", async () => {
    const endpoint = await startEndpoint(() => ({ text: "Done." }));
    onTestFinished(endpoint.close);
    const { root, folder, commit, git } = newRepository({ ...START, ...MAKEFILE, "AGENTS.md": RULE });
    commit("Add a greeting to the helpers", feature("greet"));

    const { json, code } = await cliJson(["init", folder, "--sandbox", "host"], root);
    expect(code).toBe(0);
    expect(json.tasks).toMatchObject([{ ok: true }]);
    expect(json.experiment).toMatchObject({ kind: "instructions", missingKey: "OPENAI_API_KEY" });
    expect(json.costUsd.low).toBeGreaterThan(0);
    expect(json.experiment.budget.budgetUsd).toBeGreaterThanOrEqual(json.costUsd.high);
    expect(git("status", "--porcelain")).toBe("?? harness-lab.config.json");

    const before = textsIn(root);
    const again = await init(folder, { ...onHost, model: "scripted", baseUrl: endpoint.url, repeats: 1 });
    expect([again.written, textsIn(root), endpoint.requests]).toEqual([[], before, []]);

    const compared = await cliJson(["compare", ...again.experiment.args], folder);
    expect([compared.code, compared.json.tasks]).toEqual([0, 1]);
    expect(endpoint.requests.filter(({ messages }) => wireText(messages[0]).includes(RULE))).toHaveLength(1);
    expect(git("status", "--porcelain")).toBe("?? harness-lab.config.json");
  });

  it("copies no key and no secret of the MCP settings", async () => {
    vi.stubEnv("ANTHROPIC_API_KEY", "hunter2-key");
    const servers = {
      inEnv: { command: "npx", args: ["-y", "one"], env: { TOKEN: "hunter2" } },
      inArgs: { command: "npx", args: ["two", "--token", "hunter2"] },
      inUrl: { url: "https://example.com/hunter2", headers: { Authorization: "hunter2" } },
    };
    const settings = {
      ".mcp.json": JSON.stringify({ mcpServers: servers }),
      ".cursor/mcp.json": "hunter2",
      ".vscode/mcp.json": `\uFEFF{ // Ours.\r\n"servers": { "plain": { "command": "npx", "args": ["-y", "@a/b@1.2"], }, } }`,
    };
    const folder = writeFiles(join(tempFolder(), "project"), settings);
    const events: unknown[] = [];
    const result = await init(folder, { ...onHost, newTask: "mine", onEvent: (event) => events.push(event) });
    expect(result.found.mcpServers.map(({ npmPackage }) => npmPackage)).toEqual([null, null, null, "@a/b@1.2"]);
    expect(result.experiment).toMatchObject({ kind: "mcp", missingKey: null });
    expect(result.experiment.plan.arms[0].model).toMatch(/^anthropic\//);
    const written = Object.entries(textsIn(join(folder, ".."))).filter(([path]) => !path.endsWith("mcp.json"));
    expect(JSON.stringify([result, events, written])).not.toContain("hunter2");
  });

  it("keeps a config file that is there, and leaves a broken task out", async () => {
    const config = '{ "seed": 3 }';
    const folder = writeFiles(join(tempFolder(), "project"), {
      "harness-lab.config.json": config,
      ".claude/skills/notes/SKILL.md": "Take notes.\n",
    });
    const first = await init(folder, { ...onHost, newTask: "broken" });
    writeFiles(first.written[1], { "solution/solve.sh": "true\n" });
    const { experiment, written } = await init(folder, { ...onHost, newTask: "sound" });
    expect(experiment.args.join(" ")).toContain("--tasks ../project-tasks --task-name !broken");
    expect([experiment.kind, experiment.plan.tasks, written.length]).toEqual(["skills", ["sound"], 1]);
    expect((await loadHarness(first.written[0])).content.skills).toEqual({ notes: "Take notes.\n" });
    expect(readFileSync(join(folder, "harness-lab.config.json"), "utf8")).toBe(config);
  });

  it("asks for a test command that it cannot find, and says why no commit gave a task", async () => {
    const { root, folder, commit } = newRepository();
    commit("Explain the helpers", { "notes.md": "They help." });
    const silent = await init(folder, onHost);
    expect(silent.notes[0]).toContain("--test-command");
    expect([silent.experiment.kind, existsSync(join(folder, "harness-lab.config.json"))]).toEqual(["draft", false]);
    expect(readdirSync(root)).toEqual(["repository"]);

    const answers = ["bash run.sh", "y"];
    const asked = await init(folder, { ...onHost, ask: async () => answers.shift() ?? "" });
    expect(asked.found.testCommand).toBe("bash run.sh");
    expect(asked.notes[0]).toContain("1 no-source");
    expect(asked.tasks).toMatchObject([{ task: "example", ok: true }]);
  });

  it.each([
    ["claude", "ANTHROPIC_API_KEY", true, "claude-code", FIRST_MODELS[1]],
    ["claude", "", true, "claude-code", FIRST_MODELS[1]],
    ["claude", "OPENAI_API_KEY", true, "codex", FIRST_MODELS[0]],
    ["claude", "ANTHROPIC_API_KEY", false, "baseline", FIRST_MODELS[1]],
    ["gemini", "GEMINI_API_KEY", true, "gemini-cli", FIRST_MODELS[2]],
    ["codex", "OPENROUTER_API_KEY", true, "baseline", FIRST_MODELS[3]],
  ])("with %s installed, the key %j and Docker %s, chooses %s", async (program, key, hasDocker, agent, model) => {
    const folder = writeFiles(tempFolder(), { "AGENTS.md": RULE, [`bin/${program}`]: "" });
    chmodSync(join(folder, "bin", program), 0o755);
    vi.stubEnv("PATH", join(folder, "bin"));
    if (key) vi.stubEnv(key, "set");
    const settings = settingsOf({});
    expect(chooseAgent(await survey(folder, settings, () => {}), settings, hasDocker)).toMatchObject({ agent, model });
  });
});
