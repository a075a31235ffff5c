import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export interface Server {
  url: string;
  stop(): Promise<void>;
}

export const CONTEXT_WINDOW = 2048;

const USAGE =
  "LLAMA_SERVER=/path/to/llama-server LLAMA_MODEL=/path/to/model.gguf LITELLM=/path/to/litellm npm run test:servers";

function required(variable: string): string {
  const value = process.env[variable];
  if (!value) throw new Error(`Set ${variable}. Run this suite as: ${USAGE}`);
  return value;
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function whenUp(child: ChildProcess, port: number, healthPath: string): Promise<Server> {
  const exited = once(child, "exit");
  const origin = `http://127.0.0.1:${port}`;
  while (!(await fetch(origin + healthPath).catch(() => null))?.ok) {
    if (child.exitCode !== null) throw new Error(`${child.spawnfile} ended with code ${child.exitCode}.`);
    await sleep(500);
  }
  return {
    url: `${origin}/v1`,
    async stop() {
      child.kill();
      await exited;
    },
  };
}

/** With `tools`, it gets a chat template that has them. SmolLM2's own has none, and then the server drops them. */
export async function startLlamaCpp({ tools }: { tools: boolean }): Promise<Server> {
  const port = await freePort();
  const template = tools ? ["--chat-template-file", fileURLToPath(new URL("tools.jinja", import.meta.url))] : [];
  const flags = ["-m", required("LLAMA_MODEL"), "-c", String(CONTEXT_WINDOW), "-np", "1", "--jinja", ...template];
  const address = ["--host", "127.0.0.1", "--port", String(port)];
  return whenUp(spawn(required("LLAMA_SERVER"), [...flags, ...address], { stdio: "ignore" }), port, "/health");
}

/** It serves the model "m", and translates every protocol into Chat Completions for the server behind it. */
export async function startLiteLlm(behind: Server): Promise<Server> {
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), "litellm-"));
  const config = join(folder, "config.yaml");
  const litellm_params = { model: "custom_openai/m", api_base: behind.url, api_key: "none" };
  const settings = { litellm_settings: { drop_params: true }, router_settings: { num_retries: 0 } };
  writeFileSync(config, JSON.stringify({ model_list: [{ model_name: "m", litellm_params }], ...settings }));
  // Without these it would fetch its price list, among other things, from the internet.
  const offline = {
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: "True",
    LITELLM_LOCAL_AUTOROUTER_PRESETS: "True",
    LITELLM_LOCAL_BLOG_POSTS: "True",
    LITELLM_LOCAL_POLICY_TEMPLATES: "True",
  };
  const env = { PATH: process.env.PATH, HOME: folder, LITELLM_MASTER_KEY: "sk-made-up-for-this-test", ...offline };
  const flags = ["--config", config, "--host", "127.0.0.1", "--port", String(port), "--telemetry", "False"];
  const child = spawn(required("LITELLM"), flags, { env, cwd: folder, stdio: "ignore" });
  child.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return whenUp(child, port, "/health/liveliness");
}
