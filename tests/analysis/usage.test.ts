import { describe, expect, it } from "vitest";
import { countUsage, usageBetween } from "../../analysis/usage/usage.js";
import { useTestOf } from "../../analysis/usage/used.js";
import { toolListCheck } from "../../harness/mcp/tool-list.js";

const BODY = "Count the beans one by one, and then count them again.";
const SKILL = `---\nname: counting\ndescription: For beans.\n---\n${BODY}`;
const CLI = { agent: { name: "codex" } };

const called = (name: string, given: unknown = {}, result: object = {}) => ({
  kind: "tool_call",
  call: { id: "1", name, arguments: typeof given === "string" ? given : JSON.stringify(given) },
  result: { text: "", ...result },
});

describe("a skill", () => {
  const used = (event: object) => useTestOf("skills.beans", { ...CLI, "skills.beans": { text: SKILL } })([event]);

  it.each([
    called("read_skill", { name: "beans" }),
    called("Skill", { skill: "counting" }),
    called("exec", 'await tools.exec_command({ cmd: "cat /app/.agents/skills/beans/SKILL.md" })'),
    called("bash", { command: "cat .agents/*/*/SKILL.md" }, { text: SKILL }),
  ])("is used by $call.name $call.arguments", (event) => expect(used(event)).toBe(true));

  it.each([
    called("read_skill", { name: "peas" }),
    called("Skill", { skill: "beans" }, { error: "tool" }),
    called("search_code", { pattern: "beans" }),
    called("read", { path: ".agents/skills/beans-2/SKILL.md" }),
    called("bash", { command: "find ." }, { text: "./.agents/skills/beans/SKILL.md" }),
  ])("is not used by $call.name $call.arguments", (event) => expect(used(event)).toBe(false));

  it("with no description is always used by our loop, which has it in the prompt, and not by a CLI", () => {
    expect(useTestOf("skills.beans", { "skills.beans": BODY })([called("terminal")])).toBe(true);
    expect(useTestOf("skills.beans", { ...CLI, "skills.beans": BODY })([called("terminal")])).toBe(false);
  });
});

describe("an MCP server", () => {
  const started = toolListCheck("bean-jar", ["save_answer", "read_file"], 0);
  const used = (...events: object[]) => useTestOf("mcp.bean-jar", CLI)(events);

  it.each([
    called("mcp__bean-jar__save_answer"),
    called("mcp_bean-jar_save_answer"),
    called("bean-jar_save_answer"),
    called("use_tool", { tool_name: "bean-jar__save_answer" }),
    called("exec", "text(await tools.mcp__bean_jar__save_answer({}))"),
    called("codemode", { code: "return tools.mcp__bean_jar__save_answer({})" }),
  ])("is used by $call.name $call.arguments", (event) => expect(used(started, event)).toBe(true));

  it.each([
    called("read_file"),
    called("mcp__other__save_answer"),
    called("ToolSearch", { query: "select:mcp__bean-jar__save_answer" }),
    called("mcp__bean-jar__missing", {}, { error: "protocol" }),
  ])("is not used by $call.name $call.arguments", (event) => expect(used(started, event)).toBe(false));

  it("is unknown if the trajectory does not list its tools", () => expect(used(called("bash"))).toBeNull());
});

it("counts graded trials of the arm that has each changed component, and leaves the unknown null", async () => {
  const arms = [
    {
      harness: "a",
      model: "m",
      content: { prompt: "A", "tools.same": {}, "tools.gone": {}, "tools.edited": { v: 1 } },
    },
    { harness: "b", model: "m", content: { prompt: "B", "tools.same": {}, "mcp.new": {}, "tools.edited": { v: 2 } } },
  ];
  const trials = [
    ["a", true, [called("gone"), called("edited")]],
    ["b", true, [called("edited"), called("edited")]],
    ["b", false, [called("same")]],
    ["b", true, []],
    ["b", null, [called("edited")]],
  ].map(([harness, passed, events]) => ({ row: { harness, model: "m", passed }, events }));
  const [control, treatment] = await countUsage(arms, (keep) => trials.filter(({ row }) => keep(row)));
  expect(usageBetween(control, treatment)).toEqual([
    { component: "mcp.new", harness: "b", used: null, trials: 3 },
    { component: "tools.edited", harness: "b", used: 1, trials: 2 },
    { component: "tools.gone", harness: "a", used: 1, trials: 1 },
  ]);
});

it("does not count our loop's tools against an agent CLI", async () => {
  const arms = [{ "tools.terminal": {}, "skills.beans": SKILL }, CLI].map((content, at) => ({
    harness: `arm-${at}`,
    model: "m",
    content,
  }));
  const [loop, cli] = await countUsage(arms, async function* () {});
  expect(usageBetween(loop, cli).map(({ component }) => component)).toEqual(["skills.beans"]);
});
