// The least that counts as an agent CLI: it reads AGENTS.md and its skills, and runs what the model asks in bash.
const { spawnSync } = require("node:child_process");
const { existsSync, readdirSync, readFileSync } = require("node:fs");

const { OPENAI_BASE_URL, OPENAI_API_KEY, MODEL, PROMPT_FILE } = process.env;
const read = (path) => (existsSync(path) ? readFileSync(path, "utf8") : "");
const skills = existsSync(".agents/skills") ? readdirSync(".agents/skills") : [];
const system = [
  `Flags: ${JSON.stringify(process.argv.slice(1))}`,
  read("AGENTS.md").slice(0, 2000),
  ...skills.map((name) => read(`.agents/skills/${name}/SKILL.md`)),
];
const messages = [
  { role: "system", content: system.join("\n") },
  { role: "user", content: read(PROMPT_FILE) },
];
const tools = [{ type: "function", function: { name: "bash", parameters: { type: "object" } } }];

async function work() {
  const response = await fetch(`${OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${OPENAI_API_KEY}`, "content-type": "application/json" },
    body: JSON.stringify({ model: MODEL, messages, tools }),
  });
  if (!response.ok) throw new Error(await response.text());
  const { message } = (await response.json()).choices[0];
  messages.push(message);
  for (const call of message.tool_calls ?? []) {
    const { stdout, stderr } = spawnSync("bash", ["-c", JSON.parse(call.function.arguments).command]);
    messages.push({ role: "tool", tool_call_id: call.id, content: `${stdout}${stderr}` });
  }
  return message.tool_calls?.length ? work() : process.exit(0);
}

work();
