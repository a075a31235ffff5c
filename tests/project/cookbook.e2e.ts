// Runs the `sh` blocks of docs/cookbook.md in bash. The model is scripted, and a tiny program stands in for the agent CLI.
// With COOKBOOK_AGENT=codex, the real CLI is downloaded and runs in Docker. COOKBOOK_PRINT=1 shows the output.
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { $ } from "zx";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { browserImage, findImage } from "../../harness/sandboxes/docker/images.js";
import { feature, newRepository, START } from "../benchmark/make-tasks/repository.js";
import { bash, SOLVE, TINY_CLI } from "../harness/cli-agents/lab.js";
import { runInShell } from "../harness/cli-agents/shell-call.js";
import { SERVER_SOURCE } from "../harness/mcp/servers.js";
import { lenientReview, plan, step } from "../harness/workflow/reviewed-script.js";
import { answer, byRole, lastText, shell } from "../harness/workflow/studio.js";
import { ALL_DONE, review, task } from "../harness/workflow/team.js";
import { type Script, startEndpoint } from "../support/endpoint.js";
import { type Files, tempFolder, writeFiles, writeTasks } from "../support/files.js";
import { startProtocolEndpoint, type Turn, type TurnScript } from "../support/protocols.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { git, read, subjects } from "../work/project.js";

const REAL_AGENT = process.env.COOKBOOK_AGENT;
const FEATURES = ["greet", "wave", "bow", "nod"];
const RULE = "Give each function a file of its own.";
const STYLE = "## Style\n\nIndent with two spaces.\n";
const OWN_AGENT = readFileSync("tests/harness/cli-agents/tiny-cli.cjs", "utf8");

/** The `sh` blocks under each heading of the cookbook. */
const RECIPES = new Map(
  readFileSync("docs/cookbook.md", "utf8")
    // "## High" is a line of the backlog that a recipe writes.
    .split(/^#+ (?!High)/m)
    .map((section) => [
      section.slice(0, section.indexOf("\n")),
      [...section.matchAll(/^```sh\n(.*?)^```/gms)].map(([, block]) => block),
    ]),
);
const [SET_UP] = RECIPES.get("Cookbook");
const VARIABLES = SET_UP.match(/^\w+=.*/gm).join("\n");

const tested = new Set(["Cookbook"]);

function recipe(heading: string, test: (blocks: string[]) => Promise<void>): void {
  tested.add(heading);
  it(heading, () => test(RECIPES.get(heading)), REAL_AGENT ? 900_000 : undefined);
}

/** A terminal in `cwd`, with the command on PATH and the cookbook's variables set. A block ends at its first failure. */
function terminalIn(cwd: string) {
  const home = writeFiles(tempFolder(), { "tiny/harness.json": { agent: { command: TINY_CLI } } });
  mkdirSync(join(home, "bin"));
  symlinkSync(resolve("bin/harness-lab.js"), join(home, "bin/harness-lab"));
  const env = {
    ...process.env,
    PATH: `${home}/bin:${process.env.PATH}`,
    OPENAI_API_KEY: "scripted-key",
    ANTHROPIC_API_KEY: "scripted-key",
  };
  const variables = VARIABLES.replace("AGENT=codex", `AGENT='${REAL_AGENT ?? join(home, "tiny")}'`);
  return async (block: string, expectedCode = 0): Promise<string> => {
    const ended = await $({ cwd, env, quiet: true, nothrow: true })`bash -ec ${`${variables}\n${block}`}`;
    if (process.env.COOKBOOK_PRINT) console.log(`${block}\n${ended.stdall}`);
    expect(ended.exitCode, ended.stdall).toBe(expectedCode);
    return ended.stdout;
  };
}

function configFor(baseUrl: string, settings: object, profile: object = {}): Files {
  const profiles = { openai: { baseUrl, ...profile }, anthropic: { baseUrl, ...profile } };
  return { "harness-lab.config.json": { profiles, ...settings } };
}

const wasTold = (turn: Turn, text: string): boolean => turn.texts.some((told) => told.includes(text));

/** A model that solves its task, after `stepsBefore` other calls, only when `isAble` holds. */
function solvesIf(isAble: (turn: Turn) => boolean, stepsBefore = 0): TurnScript {
  const functions = FEATURES.map((name) => `echo '${name}() { echo ${name}; }' > ${name}.sh`);
  const command = [SOLVE, ...functions].join("; ");
  return (turn) => {
    if (!isAble(turn) || turn.toolResults.length > stepsBefore) return { text: "Done." };
    if (turn.tools[0].name === "bash") return bash(command);
    return runInShell(turn, command) ?? { call: { name: "terminal", arguments: { command } } };
  };
}

/** A repository with an AGENTS.md, whose config file expects tasks where `init` makes them. */
async function openRepository(script: TurnScript, files: Files = {}, usesCli = false) {
  const endpoint = await startProtocolEndpoint(script);
  onTestFinished(() => endpoint.close());
  const { root, folder, commit } = newRepository({ "AGENTS.md": `## Layout\n\n${RULE}\n\n${STYLE}`, ...files });
  const tasks = join(root, "repository-tasks");
  const sandbox = REAL_AGENT && usesCli ? { sandbox: "docker", image: TEST_IMAGE } : { sandbox: "host" };
  commit("Configure harness-lab", configFor(endpoint.url, { ...sandbox, tasks }));
  return { folder, tasks, commit, endpoint, run: terminalIn(folder) };
}

/** The same with four ready-made tasks, which is quicker than `init`. */
async function openWithTasks(...given: Parameters<typeof openRepository>) {
  const repository = await openRepository(...given);
  writeTasks(repository.tasks, 4);
  return repository;
}

describe("the cookbook's experiments", () => {
  needs("git");
  needs("docker");

  recipe("Does my AGENTS.md help?", async ([compare, ablate]) => {
    const model = solvesIf((turn) => wasTold(turn, RULE));
    const { run, commit, endpoint } = await openRepository(model, START, true);
    for (const name of FEATURES) commit(`Add the function ${name} to the helpers`, feature(name));
    expect(await run(`${SET_UP.trim()} --test-command "bash run.sh"`)).toContain("Ready, with 4 checked tasks");
    expect(endpoint.turns).toEqual([]);
    expect(await run(compare)).toMatch(/with-rules is better than .* \+100\.0 points/);
    const shares = await run(ablate);
    expect(shares).toMatch(/layout +\+100\.0/i);
    expect(shares).toMatch(/style +\+?0\.0/i);
  });

  recipe("Should I switch to a new model?", async ([compare]) => {
    const { run, endpoint } = await openWithTasks(solvesIf(({ model }) => model.startsWith("claude")));
    expect(await run(compare)).toMatch(/sonnet\S* is better than .* \+100\.0 points.*sonnet\S* is worse than/s);
    expect(new Set(endpoint.turns.map(({ protocol }) => protocol))).toEqual(new Set(["responses", "messages"]));
  });

  recipe("How good is my own agent?", async ([compare]) => {
    const model = solvesIf(({ tools }) => tools[0].name === "bash");
    const { run } = await openWithTasks(model, { "my-agent/main.js": OWN_AGENT });
    expect(await run(compare)).toMatch(/my-agent is better than baseline .* \+100\.0 points.*task-4/s);
  });

  recipe("Is an MCP server worth its tokens?", async ([compare]) => {
    const call = { name: "mcp__notes__save_answer", arguments: { path: "note.txt" } };
    const solve = solvesIf(({ toolResults }) => toolResults[0]?.includes("Saved note.txt"), 1);
    const model: TurnScript = (turn) =>
      turn.toolResults.length === 0 && turn.tools.some(({ name }) => name === call.name) ? { call } : solve(turn);
    const { run } = await openWithTasks(model, { "my-server/server.js": SERVER_SOURCE });
    const said = await run(compare);
    expect(said).toMatch(/my-server is better than baseline .* \+100\.0 points/);
    expect(said).toMatch(/notes.* (\d+) of \1/);
  });

  recipe("May this pull request be merged?", async ([gateAgent, gateRules]) => {
    const agent = { command: 'node "$AGENT_DIR/main.js"', files: ["main.js"] };
    const files = {
      "my-agent/harness.json": { agent },
      "my-agent/main.js": OWN_AGENT.replace("Flags:", RULE),
    };
    const model = solvesIf((turn) => wasTold(turn, RULE));
    const { run, folder } = await openWithTasks(model, files, true);
    writeFiles(folder, { "my-agent/main.js": OWN_AGENT, "AGENTS.md": STYLE });
    await run(gateAgent, 3);
    expect(read(folder, ".harness-lab/reports/pr/gate/summary.md")).toMatch(/reject.*100\.0 points/is);
    // Only a shipped CLI can be gated by --agent, so without one the plan is all that can be checked.
    if (REAL_AGENT) expect(await run(gateRules, 3)).toMatch(/reject.*100\.0 points/is);
    else
      expect(await run(`AGENT=codex\n${gateRules.trim()} --dry-run --sandbox docker`)).toMatch(
        /codex@base.*codex@working-tree/s,
      );
  });

  recipe("What do the results that I already have say?", async ([commands]) => {
    const rows = Array.from(
      { length: 20 },
      (_, n) => `t${n},old,${n < 5 ? 1 : 0},900\nt${n},new,${n < 15 ? 1 : 0},800`,
    );
    const folder = writeFiles(tempFolder(), { "results.csv": `task,harness,passed,tokens\n${rows.join("\n")}\n` });
    const said = await terminalIn(folder)(commands);
    expect(said).toMatch(/new is better than old .* \+50\.0 points/);
    expect(said).toMatch(/new\W+0\.75/);
  });
});

async function openWorkshop(script: Script, image = TEST_IMAGE) {
  const endpoint = await startEndpoint(script);
  onTestFinished(() => endpoint.close());
  const root = tempFolder();
  // The workflows' scripted roles speak Chat Completions.
  const folder = writeFiles(join(root, "repository"), configFor(endpoint.url, { image }, { protocol: "chat" }));
  return { root, run: terminalIn(folder) };
}

describe("the cookbook's workflows", () => {
  needs("browser");

  recipe("One request, planned and reviewed", async ([commands]) => {
    const count = step({
      title: "Count words",
      files: ["count.sh"],
      validation: ["bash count.sh count.sh | grep -x 3"],
    });
    const test = step({ title: "Test it", kind: "tests", files: ["test.sh"], validation: ["bash test.sh"] });
    const edits = [
      "echo 'wc -w <$1' > count.sh",
      "echo 'bash count.sh count.sh' > test.sh",
      "echo Counts. > README.md",
    ];
    const { root, run } = await openWorkshop(
      byRole({
        analyst: () => answer({ critique: null, requirements: ["It prints the number of words."], assumptions: [] }),
        planner: () => plan(count, test),
        worker: [{ text: "The folder is empty." }, ...edits.flatMap((edit) => [shell(edit), { text: "Done." }])],
        reviewer: lenientReview,
      }),
    );
    expect(await run(commands)).toMatch(/^[0-9a-f]{7} S\d: Count words$/m);
    const folder = join(root, "wordcount");
    expect(git(folder, "ls-files").split("\n")).toEqual([
      "PLAN.md",
      "README.md",
      "REQUIREMENTS.md",
      "count.sh",
      "test.sh",
    ]);
  });

  recipe("A website, judged by screenshots", async ([commands]) => {
    const image = (await findImage(await connectDocker(), browserImage().name)) ?? TEST_IMAGE;
    const roles = byRole({
      architect: [task(1, { visual: true }), ALL_DONE],
      worker: [shell("echo '<!doctype html><h1>Bakery</h1>' > index.html")],
      reviewer: (request) => review(request, lastText(request).includes("Screenshot of /") ? "PASS" : "BLOCKED"),
    });
    const { root, run } = await openWorkshop(roles, image);
    await run(commands);
    expect(git(join(root, "bakery"), "show", "HEAD:index.html")).toContain("Bakery");
  });

  recipe("A backlog, item by item", async ([commands]) => {
    const worker = ["greet", "goodbye"].flatMap((name) => [
      shell(`echo 'echo ${name}' > ${name}.sh; echo 'bash ${name}.sh' >> test.sh`),
      { text: "Done." },
    ]);
    const { root, run } = await openWorkshop(byRole({ worker }));
    await run(commands);
    const folder = join(root, "app");
    expect(subjects(folder).slice(-2).join()).toMatch(/greets the user.*says goodbye/);
    expect(git(folder, "show", "HEAD:docs/state/backlog.md").match(/\[x\]/g)).toHaveLength(2);
  });
});

it("has a test for each recipe, and a budget on each command that calls a model", () => {
  const withCommands = [...RECIPES].filter(([, blocks]) => blocks.length > 0);
  expect(new Set(withCommands.map(([heading]) => heading))).toEqual(tested);
  const commands = withCommands.flatMap(([, blocks]) => blocks.join("").replaceAll("\\\n", "").split("\n"));
  expect(commands.filter((command) => command.includes("$MODEL") && !command.includes("--budget-usd"))).toEqual([]);
});
