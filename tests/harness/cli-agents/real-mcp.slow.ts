import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { ADAPTERS, AGENT_NAMES } from "../../../harness/cli-agents/adapters.js";
import { compare } from "../../../index.js";
import { writeFiles } from "../../support/files.js";
import type { TurnReply, TurnScript } from "../../support/protocols.js";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { BEANS, taskWithHttpServer } from "../mcp/servers.js";
import { openLab } from "./lab.js";

const SKILL = "---\ndescription: Use it to count the beans in a jar.\n---\nCount them one by one.";
const path = { path: "/app/answer.txt" };
const script = `text(await tools.mcp__bean_jar__save_answer(${JSON.stringify(path)}));`;
const skillFile = (folder: string) => `/app/${folder}/skills/beans/SKILL.md`;

/** How a model saves the answer through the server, and how it opens the skill, in each CLI. */
const CALLS: Record<string, [save: TurnReply["call"], open: TurnReply["call"]]> = {
  "claude-code": [
    { name: "mcp__bean-jar__save_answer", arguments: path },
    { name: "Skill", arguments: { skill: "beans" } },
  ],
  codex: [
    { name: "save_answer", namespace: "mcp__bean_jar", arguments: path },
    { name: "exec_command", arguments: { cmd: `cat ${skillFile(".agents")}` } },
  ],
  "codex gpt-5.6-luna": [
    { name: "exec", arguments: script },
    { name: "exec", arguments: `text(await tools.exec_command({ cmd: "cat ${skillFile(".agents")}" }));` },
  ],
  "gemini-cli": [
    { name: "mcp_bean-jar_save_answer", arguments: path },
    { name: "activate_skill", arguments: { name: "beans" } },
  ],
  opencode: [
    { name: "bean-jar_save_answer", arguments: path },
    { name: "skill", arguments: { name: "beans" } },
  ],
  grok: [
    { name: "use_tool", arguments: { tool_name: "bean-jar__save_answer", tool_input: path } },
    { name: "read_file", arguments: { target_file: skillFile(".grok") } },
  ],
  pi: [
    { name: "codemode", arguments: { code: script } },
    { name: "read", arguments: { path: skillFile(".pi") } },
  ],
};

/** Makes the calls in order, if the first request names the server. */
function making(calls: TurnReply["call"][]): TurnScript {
  return ({ toolResults, tools, body }) => {
    const call = tools.length > 0 && /bean.jar/.test(JSON.stringify(body)) && calls[toolResults.length];
    return call ? { call } : { text: "Done." };
  };
}

const inDocker = { sandbox: "docker" as const, image: TEST_IMAGE };

describe("a real CLI", () => {
  needs("docker");

  it.each(Object.keys(CALLS))("%s waits for a slow MCP server, and what it uses is counted", async (key) => {
    const [agent, model = "scripted"] = key.split(" ");
    const mcp = { "bean-jar": { ...BEANS, env: { START_MS: "4000" } } };
    const { options, folder, tiny, warnings, endpoint } = await openLab(making(CALLS[key]), {
      harness: { agent, mcp, skills: ["beans", "peas"] },
      files: { "beans/SKILL.md": SKILL, "peas/SKILL.md": SKILL.replace("beans", "peas") },
    });
    const control = writeFiles(join(folder, "control"), { "harness.json": { extends: "baseline" } });
    const { finding } = await compare({ ...options, ...inDocker, model, control, treatment: tiny });
    expect(finding?.passRate).toMatchObject({ control: 0, treatment: 1 });
    expect(finding?.usage?.filter(({ harness }) => harness === "tiny")).toMatchObject([
      { component: "mcp.bean-jar", used: 1, trials: 1 },
      { component: "skills.beans", used: 1, trials: 1 },
      { component: "skills.peas", used: 0, trials: 1 },
    ]);
    expect(warnings).toEqual([]);
    expect(JSON.stringify(endpoint.turns.map(({ body }) => body))).not.toMatch(/(still|currently) connecting/);
  });

  const overHttp = AGENT_NAMES.flatMap((name) =>
    ADAPTERS[name].mcpTransports.filter((kind) => kind !== "stdio").map((kind) => [name, kind] as const),
  );
  it.each(overHttp)("%s reaches a task's %s server", async (agent, kind) => {
    const { run, query } = await openLab(making(CALLS[agent].slice(0, 1)), {
      harness: { agent },
      task: taskWithHttpServer(kind),
    });
    await run(inDocker);
    expect(await query("SELECT error, passed FROM trials")).toEqual([{ error: null, passed: true }]);
  });
});

describe("the published filesystem server", () => {
  it("is installed from npm, and solves a task in our loop", async () => {
    const write = { name: "mcp__filesystem__write_file", arguments: { ...path, content: "42\n" } };
    const { run, query, endpoint } = await openLab(({ toolResults }) =>
      toolResults.length === 0 ? { call: write } : { text: "Done." },
    );
    await run({ harness: ["examples/mcp-filesystem"] });
    expect(await query("SELECT error, passed FROM trials")).toEqual([{ error: null, passed: true }]);
    expect(endpoint.turns[1].toolResults).toEqual(["Successfully wrote to /app/answer.txt"]);
  });
});
