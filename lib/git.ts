import { spawn } from "node:child_process";
import { constants } from "node:os";
import { codeOf, InputError } from "./errors.js";

export interface GitOptions {
  stdin?: string | Uint8Array;
  signal?: AbortSignal;
  env?: Record<string, string>;
  /** Lets git reach a remote. Never for a repository whose config someone else wrote: it can name programs to run. */
  online?: boolean;
  /** An open file that takes the output, which is then not returned. */
  stdout?: number;
}

const SAFE_SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"];
/**
 * Git's variables that say who the user is, where their settings are and how to reach a remote. The others are dropped:
 * inside a git hook, GIT_DIR and GIT_INDEX_FILE would point git at the hook's repository.
 */
const KEPT_VARIABLES = [
  /^GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)$/,
  /^GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+)$/,
  /^GIT_(EXEC_PATH|CEILING_DIRECTORIES|DISCOVERY_ACROSS_FILESYSTEM)$/,
  /^GIT_(ASKPASS$|SSH|SSL_|PROXY_|HTTP_)/,
];
const NO_GIT = "There is no git on PATH. Install it, and try again.";

function gitEnvironment({ online, env }: GitOptions = {}): NodeJS.ProcessEnv {
  const isKept = (name: string): boolean => !name.startsWith("GIT_") || KEPT_VARIABLES.some((kept) => kept.test(name));
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => isKept(name))),
    // With no protocol, a partial clone cannot fetch a missing object through a command from its config.
    GIT_ALLOW_PROTOCOL: online ? "file:git:http:https:ssh" : "",
    GIT_TERMINAL_PROMPT: "0",
    LC_ALL: "C",
    ...env,
  };
}

function hardened(args: readonly string[]): string[] {
  return ["--no-pager", ...SAFE_SETTINGS.flatMap((setting) => ["-c", setting]), ...args];
}

/** Git's output as trimmed text. Throws on any exit code but 0. */
export async function gitText(folder: string, args: readonly string[]): Promise<string> {
  const { simpleGit } = await import("simple-git");
  const env = gitEnvironment();
  let isMissing = false;
  const git = simpleGit({
    baseDir: folder,
    trimmed: true,
    // The settings and variables are chosen above, so simple-git need not filter them again.
    allowConfig: ["*"],
    allowEnvironment: Object.keys(env),
    // For --git-dir and --work-tree.
    unsafe: { allowUnsafeConfigPaths: true },
    // By default it stops reading 50 ms after git exits, which can cut the output short on a busy machine.
    completion: { onClose: true, onExit: false },
    errors(error, { exitCode, stdErr, stdOut }) {
      isMissing = exitCode === -constants.errno.ENOENT;
      const output = Buffer.concat(stdErr.length > 0 ? stdErr : stdOut);
      return exitCode === 0 ? error : Buffer.from(output.toString().trim());
    },
  });
  try {
    return await git.env(env).raw(hardened(args));
  } catch (error) {
    throw isMissing ? new InputError(NO_GIT) : error;
  }
}

/**
 * Git's output as bytes, for what simple-git cannot do. Its `raw` decodes the output, it leaves an empty stdin open, so
 * that `cat-file --batch` would hang, and it waits 50 ms after each command that prints nothing, as most plumbing does.
 */
export function runGit(folder: string, args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
  const child = spawn("git", ["-C", folder, ...hardened(args)], {
    env: gitEnvironment(options),
    signal: options.signal,
    stdio: ["pipe", options.stdout ?? "pipe", "pipe"],
  });
  const stdout: Buffer[] = [];
  const stderr: Buffer[] = [];
  child.stdout?.on("data", (chunk: Buffer) => stdout.push(chunk));
  child.stderr?.on("data", (chunk: Buffer) => stderr.push(chunk));
  child.stdin?.on("error", () => {}).end(options.stdin);
  return new Promise((resolve, reject) => {
    child.on("error", (error) => reject(codeOf(error) === "ENOENT" ? new InputError(NO_GIT) : error));
    child.on("close", (code) =>
      code === 0 ? resolve(Buffer.concat(stdout)) : reject(new Error(Buffer.concat(stderr).toString().trim())),
    );
  });
}
