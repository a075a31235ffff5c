import { spawn } from "node:child_process";
import { codeOf, InputError } from "./errors.js";

export interface GitOptions {
  stdin?: string | Uint8Array;
  signal?: AbortSignal;
  env?: Record<string, string>;
  /** Lets git reach a remote. Never for a repository whose config someone else wrote: it can name programs to run. */
  online?: boolean;
}

const SAFE_SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"];
/** If we run inside a git hook, these variables are set and would point git at the hook's repository. */
const REPOSITORY_VARIABLES =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|(ALTERNATE_)?OBJECT_DIRECTOR(Y|IES))$/;

/** Git's output as bytes. It does not go through simple-git, which has no stdin to feed `cat-file --batch` with. */
export function runGit(folder: string, args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !REPOSITORY_VARIABLES.test(name))),
    // With no protocol, a partial clone cannot fetch a missing object through a command from its config.
    GIT_ALLOW_PROTOCOL: options.online ? "file:git:http:https:ssh" : "",
    GIT_TERMINAL_PROMPT: "0",
    LC_ALL: "C",
    ...options.env,
  };
  const settings = SAFE_SETTINGS.flatMap((setting) => ["-c", setting]);
  const child = spawn("git", ["-C", folder, "--no-pager", ...settings, ...args], { env, signal: options.signal });
  const stdout: Buffer[] = [];
  const stderr: Buffer[] = [];
  child.stdout.on("data", (chunk: Buffer) => stdout.push(chunk));
  child.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
  child.stdin.on("error", () => {}).end(options.stdin);
  return new Promise((resolve, reject) => {
    child.on("error", (error) =>
      reject(
        codeOf(error) === "ENOENT" ? new InputError("There is no git on PATH. Install it, and try again.") : error,
      ),
    );
    child.on("close", (code) =>
      code === 0 ? resolve(Buffer.concat(stdout)) : reject(new Error(Buffer.concat(stderr).toString().trim())),
    );
  });
}

export async function gitText(folder: string, args: readonly string[], options?: GitOptions): Promise<string> {
  return (await runGit(folder, args, options)).toString().trim();
}
