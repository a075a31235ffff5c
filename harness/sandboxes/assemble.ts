import { dirname } from "node:path";
import {
  type Disk,
  type DiskSpace,
  diskAt,
  diskInside,
  diskUsageOf,
  filledTheDisk,
  NO_SPACE,
  requireFreeSpace,
} from "./disk.js";
import type { SandboxKind } from "./registry.js";
import type { Channel, Condition, FixedPaths, PathMapping, Sandbox, SandboxSpec } from "./sandbox.js";
import { channelOver } from "./shell/channel.js";
import type { ShellStreams } from "./shell/shell.js";
import { killScript, type RawResult, ShellPool } from "./shell/shell-pool.js";
import { terminalOver } from "./shell/terminal.js";

/** The operations that differ between the kinds of sandbox. */
export interface Driver {
  kind: SandboxKind;
  workdir: string;
  paths: FixedPaths;
  startShell(user: string | undefined): Promise<ShellStreams>;
  remove(): Promise<void>;
  /** For a sandbox with several users. */
  isRoot?(user: string | undefined): boolean;
  pathMapping?: PathMapping;
  /** The folder on this machine that holds a local sandbox's files. */
  scratch?: string;
  /** For a sandbox that has no process table of its own. */
  hasBackground?(): Promise<boolean>;
  /** Whether it was killed, or lost its engine, in a way that no process inside it can bring about. */
  stoppedFromOutside?(): Promise<boolean>;
  /** The disk space that its files use. Only a sandbox with no scratch folder needs this. */
  diskUsage?(): Promise<DiskSpace>;
}

const PROBE_TIMEOUT_MS = 30_000;

const QUIET_ENVIRONMENT = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
  DEBIAN_FRONTEND: "noninteractive",
  TERM: "dumb",
  // Python trusts bytecode whose source has the same size and second, so it can miss a quick edit.
  PYTHONDONTWRITEBYTECODE: "1",
};

/** Builds the whole sandbox contract on a driver's shells. If no shell starts, the sandbox is removed. */
export async function assembleSandbox(driver: Driver, spec: SandboxSpec): Promise<Sandbox> {
  const pools: ShellPool[] = [];
  const channels: (Pick<Channel, "close"> & { pid: number })[] = [];
  const directory = driver.pathMapping?.toReal(driver.workdir) ?? driver.workdir;
  const env = { ...QUIET_ENVIRONMENT, ...spec.env, ...driver.paths };
  const newPool = (user: string | undefined): ShellPool => {
    const pool = new ShellPool(() => driver.startShell(user), directory, env);
    pools.push(pool);
    return pool;
  };
  const main = newPool(spec.user);
  const measureDisk = async (): Promise<Disk> => (driver.scratch ? diskAt(dirname(driver.scratch)) : diskInside(main));
  let diskAtStart: Disk;
  let diskWasFull = false;
  const checkFreeSpace = async (sawNoSpaceError: boolean): Promise<void> => {
    const { free } = await measureDisk();
    try {
      requireFreeSpace(free, sawNoSpaceError, driver.scratch ? dirname(driver.scratch) : "the Docker engine's");
    } catch (error) {
      diskWasFull = true;
      throw error;
    }
  };
  // A local disk is checked after every command. Checking a container's disk costs a round trip, so that happens only
  // when a command prints a "no space" error.
  const withDiskCheck = (pool: ShellPool): Pick<ShellPool, "run"> => ({
    async run(command, options): Promise<RawResult> {
      const result = await pool.run(command, options);
      // The stdout of an inline command is a file's content, so a "no space" message there is not an error.
      const sawNoSpaceError =
        NO_SPACE.test(result.stderr.text()) || (!options?.inline && NO_SPACE.test(result.stdout.text()));
      if (sawNoSpaceError || driver.scratch) await checkFreeSpace(sawNoSpaceError);
      return result;
    },
  });
  let mayHaveBackground = false;
  const noteLeftover = (): void => {
    mayHaveBackground = true;
  };
  const hasOtherProcesses = async (): Promise<boolean> => {
    const { stdout } = await main.run("echo $$; cd /proc && echo [0-9]*");
    const [own, ...all] = stdout.text().trim().split(/\s+/).map(Number);
    const ours = new Set([1, own, ...pools.flatMap((pool) => pool.pids), ...channels.map(({ pid }) => pid)]);
    return all.some((pid) => !ours.has(pid));
  };
  let closing: Promise<void> | undefined;
  const diagnose = async (): Promise<Condition> => {
    if (closing) return "outage";
    const probe = await newPool(spec.user)
      .run(":", { timeoutMs: PROBE_TIMEOUT_MS })
      .catch(() => null);
    const works = probe?.exitCode === 0;
    if (!works && (await driver.stoppedFromOutside?.())) return "outage";
    await checkFreeSpace(false).catch(() => {});
    if (!diskWasFull) return works ? "working" : "damaged";
    const used = driver.scratch ? await diskUsageOf(driver.scratch) : await driver.diskUsage?.();
    return used && filledTheDisk(used, diskAtStart) ? "filled" : "outage";
  };
  const sandbox: Sandbox = {
    ...terminalOver(withDiskCheck(main), driver.pathMapping, noteLeftover),
    kind: driver.kind,
    workdir: driver.workdir,
    paths: driver.paths,
    pathMapping: driver.pathMapping,
    freshTerminal: (user) => terminalOver(withDiskCheck(newPool(user)), driver.pathMapping),
    isRoot: driver.isRoot ?? (() => true),
    async openChannel(command) {
      const start = (): Promise<ShellStreams> =>
        closing ? Promise.reject(new Error("it was closed.")) : driver.startShell(spec.user);
      const channel = await channelOver(start, command.map(driver.pathMapping?.toReal ?? String));
      channels.push(channel);
      let hasEnded = false;
      void channel.ended.then(() => {
        hasEnded = true;
      });
      const kill = async (): Promise<void> => {
        // The id of a process that has ended may be another's by now. In a dead sandbox there is nothing to kill.
        if (!hasEnded) await main.run(killScript(channel.pid)).catch(() => {});
        channel.close();
        noteLeftover();
      };
      let killing: Promise<void> | undefined;
      return { ...channel, kill: () => (killing ??= kill()) };
    },
    async hasBackground() {
      mayHaveBackground &&= await (driver.hasBackground ?? hasOtherProcesses)();
      return mayHaveBackground;
    },
    async checkHealth() {
      if (driver.scratch) await main.run(":", { inline: true });
      await checkFreeSpace(false);
    },
    diagnose: () => diagnose().catch(() => "outage"),
    close() {
      for (const pool of pools) pool.close();
      for (const channel of channels) channel.close();
      closing ??= driver.remove();
      return closing;
    },
  };
  try {
    await main.prepare();
    diskAtStart = await measureDisk();
  } catch (error) {
    await sandbox.close();
    throw error;
  }
  return sandbox;
}
