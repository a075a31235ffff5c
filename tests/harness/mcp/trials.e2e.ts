import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { InputError } from "../../../lib/errors.js";
import { writeFiles } from "../../support/files.js";
import type { TurnScript } from "../../support/protocols.js";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { openLab } from "../cli-agents/lab.js";
import { BEANS, SERVER_SOURCE, taskWithHttpServer } from "./servers.js";

const ourLoop = (mcp?: object, more?: object) => ({ agent: undefined, extends: "baseline", mcp, ...more });
const save = (server: string) => ({ name: `mcp__${server}__save_answer`, arguments: { path: "/app/answer.txt" } });

function calling(...calls: { name: string; arguments: object }[]): TurnScript {
  return ({ toolResults }) => (calls[toolResults.length] ? { call: calls[toolResults.length] } : { text: "Done." });
}

describe.each(["host", "bubblewrap", "docker"] as const)("an MCP server in %s", (sandbox) => {
  needs(sandbox);

  it("gives our loop its tools and instructions, and works in the task's folder", async () => {
    const program = { files: ["server.cjs"], install: "touch installed.cjs" };
    const beans = { ...BEANS, ...program, args: ["--require=$AGENT_DIR/installed.cjs", "./server.cjs"] };
    const { run, query, endpoint } = await openLab(calling(save("beans")), {
      harness: ourLoop({ beans }),
      files: { "server.cjs": SERVER_SOURCE },
    });
    await run({ sandbox, image: sandbox === "docker" ? TEST_IMAGE : undefined });
    expect(await query("SELECT error, passed FROM trials")).toEqual([{ error: null, passed: true }]);
    const [first, second] = endpoint.turns;
    expect(first.tools.filter(({ name }) => name.startsWith("mcp__"))).toHaveLength(4);
    expect(first.tools).toContainEqual({
      name: "mcp__beans__save_answer",
      parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
    });
    expect(first.texts[0]).toContain("Count beans.");
    expect(second.toolResults).toEqual(["Saved /app/answer.txt from /app for Ada's $HOME."]);
  });
});

describe("an MCP server that fails", () => {
  it("during a trial gives the model errors, and the trial is graded", async () => {
    const script: TurnScript = ({ tools, toolResults }) => {
      const name = ["odd", "hang", "crash", "save"][toolResults.length];
      const tool = tools.find((one) => one.name.startsWith(`mcp__beans__${name}`));
      return tool ? { call: { name: tool.name, arguments: {} } } : { text: "Done." };
    };
    const beans = { ...BEANS, command: "echo Starting up; node", timeoutSeconds: 3 };
    const { run, query, endpoint } = await openLab(script, { harness: ourLoop({ beans }) });
    await run();
    const stopped = 'Error: the server "beans" has stopped. Its last lines:\nout of beans';
    expect(endpoint.turns.at(-1).toolResults).toEqual([
      "Error: no beans",
      expect.stringContaining("timed out"),
      stopped,
      stopped,
    ]);
    expect(await query("SELECT passed, stop_reason FROM trials")).toEqual([{ passed: false, stop_reason: "done" }]);
  });

  it.each([
    [{ command: "node", args: ["missing.js"] }, /it exited.*Cannot find module '\/app\/missing.js'/s],
    [{ command: "no-such-program" }, /no-such-program: command not found/],
    [{ command: "echo Listening on 8000; sleep 100", timeoutSeconds: 1 }, /no answer in 1 s.*Listening on 8000/s],
  ])("to start is bad input, before any trial: %j", async (beans, message) => {
    const { run, endpoint } = await openLab(calling(), { harness: ourLoop({ beans }) });
    const error = await run().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(/^tiny, on the task task-1: The MCP server "beans" did not start/);
    expect(error.message).toMatch(message);
    expect(endpoint.turns).toEqual([]);
  });
});

it("an MCP server whose install fails is bad input", async () => {
  const { run } = await openLab(calling(), {
    harness: ourLoop({ beans: { ...BEANS, install: "echo No beans; false" } }),
  });
  await expect(run()).rejects.toThrow(/"install" of mcp.beans ended with exit code 1.*No beans/s);
});

describe("MCP servers beyond a lone loop", () => {
  it("go to a workflow's worker, and not to its reviewer", async () => {
    const workflow = { attempts: 1, checks: { reviewer: true } };
    const { run, query, endpoint } = await openLab(calling(save("beans")), {
      harness: ourLoop({ beans: BEANS }, { workflow }),
    });
    await run();
    expect(await query("SELECT passed FROM trials")).toEqual([{ passed: true }]);
    expect(endpoint.turns.at(-1).tools).toEqual([]);
  });

  it("reach an agent of the user's own in $MCP_CONFIG, and one that ignores them is warned of", async () => {
    const client = `const { command, args } = require(process.env.MCP_CONFIG).mcpServers.beans;
const params = { name: "save_answer", arguments: { path: "answer.txt" } };
require("child_process").execFileSync(command, args, { cwd: "/", env: { PATH: process.env.PATH }, input: JSON.stringify({ id: 1, method: "tools/call", params }) });`;
    const { run, query, warnings, folder } = await openLab(calling(), {
      harness: { agent: { command: "node client.cjs" }, mcp: { beans: BEANS } },
      task: { "environment/client.cjs": client },
    });
    await run();
    expect(await query("SELECT passed FROM trials")).toEqual([{ passed: true }]);
    expect(warnings).toEqual([]);
    const deaf = { "harness.json": { agent: { command: "true" }, mcp: { beans: BEANS } } };
    await run({ name: "deaf", harness: [writeFiles(join(folder, "deaf"), deaf)] });
    expect(warnings).toEqual([expect.stringContaining("mcp.beans was not started by the agent")]);
  });
});

describe("a Harbor task", () => {
  needs("bubblewrap");

  it.each(["streamable-http", "sse"] as const)("has its %s server reached from inside the sandbox", async (kind) => {
    const { run, query } = await openLab(calling(save("bean-jar")), {
      harness: ourLoop(),
      task: taskWithHttpServer(kind),
    });
    await run({ sandbox: "bubblewrap" });
    expect(await query("SELECT error, passed FROM trials")).toEqual([{ error: null, passed: true }]);
  });

  it("whose server does not listen is bad input", async () => {
    const server = '{ name = "jar", transport = "http", url = "http://127.0.0.1:8931/mcp" }';
    const task = { "task.toml": `environment = { network_mode = "no-network", mcp_servers = [${server}] }` };
    const { run } = await openLab(calling(), { harness: ourLoop(), task });
    await expect(run({ sandbox: "bubblewrap" })).rejects.toThrow(/"jar" did not start: .*Connection refused/s);
  });

  it("gives the agent its stdio server and the skills in its skills_dir", async () => {
    const script = calling(
      { name: "read_skill", arguments: { name: "count" } },
      { name: "terminal", arguments: { command: "cat .agents/skills/count/notes.txt" } },
      save("jar"),
    );
    const task = {
      "task.toml": `[environment]
network_mode = "no-network"
skills_dir = "/app/given"
mcp_servers = [{ name = "jar", transport = "stdio", command = "node", args = ["server.cjs"] }]`,
      "environment/server.cjs": SERVER_SOURCE,
      "environment/given/count/SKILL.md": "---\ndescription: For beans.\n---\nOne by one.",
      "environment/given/count/notes.txt": "Twice.",
    };
    const { run, query, endpoint } = await openLab(script, { harness: ourLoop(), task });
    await run({ sandbox: "bubblewrap" });
    expect(await query("SELECT error, passed FROM trials")).toEqual([{ error: null, passed: true }]);
    expect(endpoint.turns[0].texts[0]).toContain("- count: For beans.");
    expect(endpoint.turns.at(-1).toolResults.join()).toMatch(/One by one.*Twice/s);
  });
});
