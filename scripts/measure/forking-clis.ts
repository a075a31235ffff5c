// How many calls two arms of each real agent CLI share: npx tsx scripts/measure/forking-clis.ts [CLI…]
// It needs Docker and the image node:22-bookworm, and downloads the CLIs. The model is scripted.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { studyBenchmark } from "../../experiments/questions/benchmark.js";
import { ADAPTERS, AGENT_NAMES, type AgentName } from "../../harness/cli-agents/adapters.js";
import { agentNamed } from "../../harness/cli-agents/agent-config.js";
import { queryStore } from "../../index.js";
import { percent } from "../../lib/text/wording.js";
import { startProtocolEndpoint, type Turn } from "../../tests/support/protocols.js";
import { scriptFor, writeArms, writeTask } from "./forking/cli-world.js";
import { differences } from "./forking/differences.js";

/** A CLI writes other requests for a model that it knows, so the endpoint stands in for a real one. */
const MODELS: Record<AgentName, string> = {
  "claude-code": "anthropic/claude-sonnet-5-5",
  codex: "openai/gpt-6-luna",
  "gemini-cli": "gemini/gemini-3.8-flash",
  opencode: "anthropic/claude-sonnet-5-5",
  aider: "openai/gpt-6-luna",
  grok: "openai/gpt-6-luna",
  pi: "openai/gpt-6-luna",
};

/** The endpoint sees all of the first arm's requests, and then those that the second arm did not share. */
async function measure(name: AgentName, folder: string): Promise<void> {
  const endpoint = await startProtocolEndpoint(scriptFor(name));
  const loopback = { baseUrl: endpoint.url, apiKeyEnv: null };
  try {
    const { rows, incomplete } = await studyBenchmark({
      harness: writeArms(folder, name),
      tasks: writeTask(folder),
      store: join(folder, "store"),
      model: MODELS[name],
      profiles: { openai: loopback, anthropic: loopback, gemini: loopback },
      sandbox: "docker",
      image: "node:22-bookworm",
      retries: 0,
    });
    if (incomplete) throw new Error(`${name} did not finish: ${incomplete}`);
    const { turns } = endpoint;
    const trials = await queryStore(join(folder, "store"), "SELECT steps FROM trials");
    const counted = trials.reduce((sum, { steps }) => sum + Number(steps), 0);
    const saved = counted - turns.length;
    const passed = rows.filter((row) => row.passed).length;
    console.log(
      `${name} ${ADAPTERS[name].version}: ${saved} of ${counted} calls saved (${percent(saved / counted)}), ${passed} of 2 passed`,
    );
    const isSameStep = (a: Turn, b: Turn): boolean =>
      a.toolResults.length === b.toolResults.length && a.tools.length === b.tools.length;
    const reported = new Set<string>();
    for (const turn of turns.slice(counted / 2)) {
      const sibling = turns.slice(0, counted / 2).find((first) => isSameStep(first, turn));
      for (const { path, first, second } of differences(sibling?.body, turn.body)) {
        if (!reported.has(path)) console.log(`  after ${turn.toolResults.length} tools, ${path}: ${first} | ${second}`);
        reported.add(path);
      }
    }
  } finally {
    await endpoint.close();
  }
}

const named = process.argv.slice(2).map((name) => agentNamed(name, "The command line"));
for (const name of named.length > 0 ? named : AGENT_NAMES) {
  const folder = mkdtempSync(join(tmpdir(), "forking-"));
  await measure(name, folder).finally(() => rmSync(folder, { recursive: true, force: true }));
}
