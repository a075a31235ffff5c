import { archiveOf } from "./archive.js";
import {
  type ExecOptions,
  type FileEntry,
  FileError,
  type FixedPaths,
  type Sandbox,
  type SandboxKind,
  type SandboxSpec,
  type Terminal,
} from "./sandbox.js";
import type { ShellStreams } from "./shell.js";
import { type RawResult, ShellPool } from "./shell-pool.js";

/** The little that differs between the kinds of sandbox. */
export interface Driver {
  kind: SandboxKind;
  workdir: string;
  paths: FixedPaths;
  startShell(user: string | undefined): Promise<ShellStreams>;
  remove(): Promise<void>;
  /** For a sandbox with several users. */
  isRoot?(user: string | undefined): boolean;
  /** For a sandbox whose paths are not what the model is told they are. */
  disguise?: { toReal(text: string): string; toShown(text: string): string };
  /** For a sandbox that has no process table of its own. */
  hasBackground?(): Promise<boolean>;
}

const QUIET_ENVIRONMENT = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
  DEBIAN_FRONTEND: "noninteractive",
  TERM: "dumb",
  // Python trusts bytecode whose source has the same size and second, so it can miss a quick edit.
  PYTHONDONTWRITEBYTECODE: "1",
};

const DEFAULT_FILE_BYTES = 32 * 2 ** 20;
const COMMAND_NOT_FOUND = 127;

const READ = `[ -e "$TARGET" ] || { echo "no such file" >&2; exit 1; }
[ -f "$TARGET" ] || { echo "not a regular file" >&2; exit 1; }
exec head -c "$LIMIT" <"$TARGET"`;
const WRITE = `[ -f "$TARGET" ] || [ ! -e "$TARGET" ] || { echo "not a regular file" >&2; exit 1; }
[ -d "\${TARGET%/*}/" ] || mkdir -p "\${TARGET%/*}" && exec cat >"$TARGET"`;
const UNPACK = `[ -d "$TARGET" ] || mkdir -p "$TARGET" && exec tar -xof - -C "$TARGET"`;
const PLACE = {
  file: `${WRITE.replace("exec ", "")} && chmod "$MODE" "$TARGET"`,
  directory: `mkdir -p "$TARGET"`,
  link: `mkdir -p "\${TARGET%/*}" && ln -sfn "$(cat)" "$TARGET"`,
};

function terminalOver(pool: ShellPool, { disguise }: Driver, observe: (result: RawResult) => void): Terminal {
  const toReal = disguise?.toReal ?? String;
  const toShown = disguise?.toShown ?? String;
  const onFile = (script: string, path: string, options: ExecOptions): Promise<RawResult> => {
    const TARGET = path.startsWith("/") ? toReal(path) : `./${path}`;
    return pool.run(script, { ...options, env: { ...options.env, TARGET } });
  };
  const demand = (result: RawResult, path: string): void => {
    if (result.exitCode === 0) return;
    throw new FileError(`${toShown(path)}: ${toShown(result.stderr.text()).trim() || "the transfer was cut short"}`);
  };
  const place = async ({ path, kind, bytes, executable }: FileEntry, directory: string): Promise<void> => {
    const options = { stdin: bytes, env: { MODE: executable ? "755" : "644" } };
    demand(await onFile(PLACE[kind], `${directory}/${path}`, options), path);
  };
  return {
    async exec(command, options) {
      const result = await pool.run(toReal(command), options);
      observe(result);
      const { stdout, stderr, exitCode, timedOut, durationMs } = result;
      return { stdout: toShown(stdout.text()), stderr: toShown(stderr.text()), exitCode, timedOut, durationMs };
    },
    async readFile(path, maxBytes = DEFAULT_FILE_BYTES) {
      const result = await onFile(READ, path, { env: { LIMIT: String(maxBytes + 1) }, maxBytes: maxBytes + 1 });
      demand(result, path);
      const bytes = result.stdout.bytes();
      if (bytes.length > maxBytes) throw new FileError(`${toShown(path)}: larger than ${maxBytes} bytes`);
      return bytes;
    },
    async writeFile(path, bytes) {
      demand(await onFile(WRITE, path, { stdin: bytes }), path);
    },
    async upload(files, directory) {
      const result = await onFile(UNPACK, directory, { stdin: await archiveOf(files) });
      if (result.exitCode !== COMMAND_NOT_FOUND) return demand(result, directory);
      // Some minimal images have no tar.
      for (const file of files) await place(file, directory);
    },
  };
}

/** Builds the whole sandbox contract on a driver's shells. If no shell starts, the sandbox is removed. */
export async function assembleSandbox(driver: Driver, spec: SandboxSpec): Promise<Sandbox> {
  const pools: ShellPool[] = [];
  const directory = driver.disguise?.toReal(driver.workdir) ?? driver.workdir;
  const env = { ...QUIET_ENVIRONMENT, ...spec.env, ...driver.paths };
  const newPool = (user: string | undefined): ShellPool => {
    const pool = new ShellPool(() => driver.startShell(user), directory, env);
    pools.push(pool);
    return pool;
  };
  const main = newPool(spec.user);
  let suspected = false;
  const observe = (result: RawResult): void => {
    suspected ||= result.leftProcess;
  };
  const strangersRunning = async (): Promise<boolean> => {
    const { stdout } = await main.run("echo $$; cd /proc && echo [0-9]*");
    const [own, ...all] = stdout.text().trim().split(/\s+/).map(Number);
    const ours = new Set([1, own, ...pools.flatMap((pool) => pool.pids)]);
    return all.some((pid) => !ours.has(pid));
  };
  let closing: Promise<void> | undefined;
  const sandbox: Sandbox = {
    ...terminalOver(main, driver, observe),
    kind: driver.kind,
    workdir: driver.workdir,
    paths: driver.paths,
    freshTerminal: (user) => terminalOver(newPool(user), driver, () => {}),
    isRoot: driver.isRoot ?? (() => true),
    async hasBackground() {
      suspected &&= await (driver.hasBackground ?? strangersRunning)();
      return suspected;
    },
    close() {
      for (const pool of pools) pool.close();
      closing ??= driver.remove();
      return closing;
    },
  };
  try {
    await main.prepare();
  } catch (error) {
    await sandbox.close();
    throw error;
  }
  return sandbox;
}
