import { type ChildProcess, spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

const BIN = fileURLToPath(new URL("../../bin/harness-lab.js", import.meta.url));

export interface Ended {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Starts a command as it is installed. tests/support/build.ts has compiled it, which saves tsx's start-up each time. */
export function startCli(
  args: string[],
  cwd: string,
  env: NodeJS.ProcessEnv = {},
): ChildProcess & { ended: Promise<Ended> } {
  const child = spawn(process.execPath, [BIN, ...args], { cwd, env: { ...process.env, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  return Object.assign(child, {
    ended: new Promise<Ended>((resolve) => child.on("close", (code) => resolve({ code, ...output }))),
  });
}

export function cli(args: string[], cwd: string, env: NodeJS.ProcessEnv = {}): Promise<Ended> {
  return startCli(args, cwd, env).ended;
}

/** Runs with --json, and parses the document. */
export async function cliJson(args: string[], cwd: string, env: NodeJS.ProcessEnv = {}) {
  const ended = await cli([...args, "--json"], cwd, env);
  return { ...ended, json: JSON.parse(ended.stdout) };
}
