import { expect, test } from "vitest";
import type { Launch } from "../../../harness/cli-agents/adapter.js";
import { ADAPTERS, type AgentName } from "../../../harness/cli-agents/adapters.js";
import { protocolOf } from "../../../harness/cli-agents/protocol.js";
import { providerOf } from "../../../harness/cli-agents/providers.js";

const TARGETS: Parameters<typeof protocolOf>[1][] = [
  { protocol: "chat", server: "vllm", options: {} },
  { protocol: "responses", server: "openai", options: {} },
  { protocol: "messages", server: "anthropic", options: {} },
  { protocol: "chat", server: "gemini", options: {} },
  { protocol: "chat", server: "gemini", options: { protocol: "chat" } },
];

const launch: Launch = {
  mcp: {},
  url: "http://127.0.0.1:1",
  token: "token",
  model: "qwen",
  protocol: "chat",
  network: true,
  contextWindow: null,
  maxOutputTokens: null,
  instructions: [],
};

test.each<[AgentName, string]>([
  ["pi", "chat responses messages gemini chat"],
  ["opencode", "chat responses messages gemini chat"],
  ["grok", "chat responses messages chat chat"],
  ["aider", "chat chat chat chat chat"],
  ["codex", "responses responses responses responses responses"],
])("%s speaks the best protocol that it has for each profile", (name, expected) => {
  expect(TARGETS.map((target) => protocolOf({ name, version: "1.0.0" }, target)).join(" ")).toBe(expected);
});

test("a command's protocol is not known", () => {
  const agent = { command: "mine", instructionFile: "AGENTS.md", skillsFolder: "skills" };
  expect(protocolOf(agent, { protocol: "responses", options: {} })).toBeNull();
});

test.each<[string, Launch["protocol"], string]>([
  ["gpt-6-luna", "responses", "openai"],
  ["gpt-6-luna", "chat", "gateway"],
  ["gpt-oss-120b", "responses", "gateway"],
  ["claude-sonnet-5-5", "messages", "anthropic"],
  ["qwen", "messages", "gateway"],
  ["gemini-3.8-flash", "gemini", "google"],
])("%s in %s is set up under the provider %s", (model, protocol, provider) => {
  expect(providerOf({ ...launch, model, protocol })).toBe(provider);
});

test.each<AgentName>(["claude-code", "gemini-cli", "opencode", "grok"])(
  "the settings of %s name its web tools only in a task with no network",
  (name) => {
    const settings = (network: boolean): string => JSON.stringify(ADAPTERS[name].config?.({ ...launch, network }));
    expect(settings(false)).toMatch(/web_?search/i);
    expect(settings(true)).not.toMatch(/web_?(search|fetch)/i);
  },
);
