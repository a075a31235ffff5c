import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { studyBenchmark } from "../../../experiments/questions/benchmark.js";
import type { Profile } from "../../../harness/models/profiles.js";
import { resolveModel } from "../../../harness/models/resolve.js";
import { queryStore } from "../../../index.js";
import { tempFolder, writeFiles, writeTasks } from "../../support/files.js";
import type { TurnScript } from "../../support/protocols.js";
import { startProvider } from "../../support/providers.js";

export const GPT = "openai/gpt-6-luna";
export const CLAUDE = "anthropic/claude-sonnet-5-5";
export const KEY = "sk-made/up+for-this-test";

/** A model for each protocol, by its profile's default. */
export const MODELS = { chat: "vllm/m", responses: GPT, messages: CLAUDE };

export const shell = (command: string) => ({ name: "terminal", arguments: { command } });

/** The shipped profiles, pointed at a strict stand-in for their providers, with one task and an empty store. */
export async function hosted(script: TurnScript, profile: Profile = {}) {
  const provider = await startProvider(script);
  vi.stubEnv("TEST_KEY", KEY);
  onTestFinished(() => void vi.unstubAllEnvs());
  const own = { baseUrl: provider.url, apiKeyEnv: "TEST_KEY", ...profile };
  const profiles = { openai: own, anthropic: own, vllm: own, ollama: own };
  const folder = tempFolder();
  const store = join(folder, "store");
  const tasks = writeTasks(join(folder, "tasks"), 1);
  const options = { tasks, store, profiles, name: "run", harness: "baseline", sandbox: "host" as const, retries: 0 };
  return {
    provider,
    folder,
    options,
    source: (name: string) => resolveModel(name, { profiles, retries: 0 }),
    run: (model: string, more: object = {}) => studyBenchmark({ ...options, model, ...more }),
    harness: (keys: object) => writeFiles(join(folder, "mine"), { "harness.json": { extends: "baseline", ...keys } }),
    query: (sql: string) => queryStore(store, sql),
  };
}
