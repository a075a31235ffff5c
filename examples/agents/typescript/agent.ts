// A coding agent with one tool. The SDK finds the gateway in ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import Anthropic from "@anthropic-ai/sdk";

const BASH: Anthropic.Tool = {
  name: "bash",
  description: "Run a command in the repository.",
  input_schema: { type: "object", properties: { command: { type: "string" } }, required: ["command"] },
};

function bash({ id, input }: Anthropic.ToolUseBlock): Anthropic.ToolResultBlockParam {
  const { command } = input as { command: string };
  const { stdout, stderr, status } = spawnSync("bash", ["-c", command], { encoding: "utf8", timeout: 120_000 });
  return { type: "tool_result", tool_use_id: id, content: `${(stdout + stderr).slice(-10_000)}\nExit code: ${status}` };
}

const client = new Anthropic();
const model = String(process.env.MODEL);
const system = readFileSync(new URL("prompt.md", import.meta.url), "utf8");
const messages: Anthropic.MessageParam[] = [
  { role: "user", content: readFileSync(String(process.env.PROMPT_FILE), "utf8") },
];

while (true) {
  const { content } = await client.messages.create({ model, system, messages, tools: [BASH], max_tokens: 8192 });
  const calls = content.filter((block) => block.type === "tool_use");
  if (calls.length === 0) break;
  messages.push({ role: "assistant", content }, { role: "user", content: calls.map(bash) });
}
