import { describe, expect, it } from "vitest";
import { matchesIn } from "../../../analysis/patterns/diagnose.js";
import { readSource } from "../../../experiments/results/source.js";
import { trajectoriesOf } from "../../../experiments/results/trajectories.js";
import type { AgentName } from "../../../harness/cli-agents/adapters.js";
import type { ProtocolName, Turn, TurnReply, TurnScript } from "../../support/protocols.js";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { openLab, SOLVE } from "./lab.js";
import { runInShell } from "./shell-call.js";

const PROFILE_PROTOCOLS = { openai: "responses", anthropic: "messages", vllm: "messages" };
const WEB_TOOL = /web.?(search|fetch)|googleSearch|urlContext/i;

/** What a provider needs to find in the request that follows a reply with reasoning and a tool call. */
const REQUIRED: Record<ProtocolName, RegExp[]> = {
  chat: [],
  responses: [/"store":false/, /"include":\["reasoning\.encrypted_content"/, /"encrypted_content":"[^"]/],
  messages: [/"cache_control":\{/, /"signature":"[^"]/],
  gemini: [/"thoughtSignature":"c2ln"/],
};

/** Runs a no-network task on a shipped profile that is pointed at the scripted endpoint. */
async function runOn(agent: AgentName, model: string, script: TurnScript, settings: object = {}) {
  const lab = await openLab(script, { harness: { agent, limits: { seconds: 240 } } });
  const [profile = ""] = model.split("/");
  const own = { baseUrl: lab.endpoint.url, apiKeyEnv: null, protocol: PROFILE_PROTOCOLS[profile], ...settings };
  await lab.run({ sandbox: "docker", image: TEST_IMAGE, model, baseUrl: undefined, profiles: { [profile]: own } });
  return lab;
}

function solver(turn: Turn): TurnReply {
  const call = turn.toolResults.length === 0 && runInShell(turn, SOLVE);
  return call ? { ...call, reasoning: "The file needs the answer." } : { text: "Done." };
}

function outputCap({ body }: Turn): unknown {
  return body.max_tokens ?? body.max_output_tokens ?? Object(body.generationConfig).maxOutputTokens;
}

describe("a real CLI with a real model's name", () => {
  needs("docker");

  it.each<[AgentName, string, ProtocolName, number | undefined]>([
    ["codex", "openai/gpt-6-luna", "responses", undefined],
    ["codex", "openai/gpt-5.6-luna", "responses", undefined],
    ["claude-code", "anthropic/claude-sonnet-5-5", "messages", 128_000],
    ["gemini-cli", "gemini/gemini-3.8-flash", "gemini", undefined],
    ["pi", "openai/gpt-6-luna", "responses", 128_000],
    ["pi", "openai/gpt-5.6-luna", "responses", 128_000],
    ["pi", "anthropic/claude-sonnet-5-5", "messages", 128_000],
    ["pi", "gemini/gemini-3.8-flash", "gemini", 65_536],
    ["opencode", "openai/gpt-6-luna", "responses", undefined],
    ["opencode", "openai/gpt-5.6-luna", "responses", undefined],
    ["opencode", "anthropic/claude-sonnet-5-5", "messages", 32_000],
    ["opencode", "gemini/gemini-3.8-flash", "gemini", 32_000],
    ["grok", "openai/gpt-6-luna", "responses", undefined],
    ["grok", "anthropic/claude-sonnet-5-5", "messages", 128_000],
  ])("%s on %s speaks %s, sends its reasoning back and offers no web tool", async (agent, model, protocol, cap) => {
    const { query, endpoint } = await runOn(agent, model, solver);
    const { turns, served } = endpoint;
    expect(await query("SELECT error, passed, stop_reason, tool_calls, output_tokens FROM trials")).toEqual([
      { error: null, passed: true, stop_reason: "done", tool_calls: 1, output_tokens: served.output },
    ]);
    expect(turns.map((turn) => turn.protocol)).toEqual([protocol, protocol]);
    const second = turns[1] as Turn;
    const sent = JSON.stringify(second.body);
    for (const pattern of REQUIRED[protocol]) expect(sent).toMatch(pattern);
    expect(sent).not.toContain("budget_tokens");
    expect(outputCap(second)).toBe(cap);
    expect(second.tools.filter(({ name }) => WEB_TOOL.test(name))).toEqual([]);
    // Claude Code names its deferred tools only in the text.
    if (agent === "claude-code") expect(sent).not.toMatch(/WebSearch|WebFetch/);
  });

  it.each<[AgentName, string]>([
    ["pi", "anthropic/claude-sonnet-5-5"],
    ["pi", "vllm/qwen"],
    ["opencode", "anthropic/claude-sonnet-5-5"],
    ["opencode", "vllm/qwen"],
    ["grok", "anthropic/claude-sonnet-5-5"],
  ])("%s on %s keeps to the profile's output cap", async (agent, model) => {
    const { endpoint } = await runOn(agent, model, solver, { maxOutputTokens: 9000 });
    expect(endpoint.turns.map(outputCap)).toEqual([9000, 9000]);
  });

  it.each<[string, number | undefined]>([
    ["openai/gpt-6-luna", undefined],
    ["anthropic/claude-sonnet-5-5", undefined],
    ["gemini/gemini-3.8-flash", 0],
  ])("aider on %s asks for the temperature %s", async (model, temperature) => {
    const { endpoint } = await runOn("aider", model, solver);
    expect(endpoint.turns.map(({ protocol, body }) => [protocol, body.temperature])).toEqual([["chat", temperature]]);
  });

  it("lets diagnose see what Codex does from JavaScript", async () => {
    const patch = (body: string): string =>
      `await tools.apply_patch(${JSON.stringify(`*** Begin Patch\n${body}\n*** End Patch`)});`;
    const scripts = [
      patch("*** Update File: answer.txt\n@@\n-no such line\n+42"),
      "text(await Promise.all(['ls', 'no-such-program'].map((cmd) => tools.exec_command({ cmd }))));",
      `${patch("*** Add File: sum.js\n+throw new Error('unfinished');")}
       text(await tools.exec_command({ cmd: \`node --test sum.js\`, yield_time_ms: 30000 }));`,
    ];
    const { options } = await runOn("codex", "openai/gpt-6-luna", ({ toolResults }) => {
      const script = scripts[toolResults.length];
      return script ? { call: { name: "exec", arguments: script } } : { text: "I could not finish." };
    });
    const { name: run, store } = options;
    const found: string[] = [];
    for await (const trajectory of trajectoriesOf(await readSource(run, { store }), store)) {
      found.push(...matchesIn(trajectory).map(({ step, name }) => `${step} ${name}`));
    }
    expect(found.sort()).toEqual(["1 tool-error", "2 tool-error", "3 finish-on-failing-tests"]);
  });
});
