import { InfrastructureError, messageOf } from "../../../lib/errors.js";
import { LIMITS } from "../../../lib/input/limits.js";
import { LONGEST_TIMER_MS } from "../../../lib/timers.js";
import type { ExecOptions } from "../sandbox.js";
import { BoundedOutput } from "./bounded-output.js";
import { Shell, type ShellStreams, type StreamedInput } from "./shell.js";

export interface RunOptions extends Omit<ExecOptions, "stdin"> {
  stdin?: Uint8Array | StreamedInput;
}

export interface RawResult {
  stdout: BoundedOutput;
  stderr: BoundedOutput;
  exitCode: number | null;
  timedOut: boolean;
  leftProcess: boolean;
  durationMs: number;
}

const DEFAULT_TIMEOUT_MS = 600_000;
const OPEN_TIMEOUT_MS = 60_000;
/** How long a killed command has to report its exit before its shell is given up. */
const KILL_GRACE_MS = 5000;
/** Linux refuses a single argument above 128 KiB. */
const MAX_ARGUMENT_BYTES = 100_000;

/** Descendants are listed first, because some (`timeout`, for one) leave the process group. */
export function killScript(pid: number): string {
  const family = `family() { echo $1; for child in $(cat /proc/$1/task/*/children); do family $child; done; }`;
  return `${family}; kill -9 -${pid} $(family ${pid})`;
}

/** Runs commands over shells that stay open. It opens another when they are all busy, dead or unsafe to reuse. */
export class ShellPool {
  /** The process id of every shell opened, as seen inside the sandbox. */
  readonly pids: number[] = [];
  private readonly start: () => Promise<ShellStreams>;
  private readonly directory: string;
  private readonly env: Record<string, string>;
  private readonly shells: Shell[] = [];
  private idle: Shell[] = [];
  private closed = false;

  constructor(start: () => Promise<ShellStreams>, directory: string, env: Record<string, string>) {
    this.start = start;
    this.directory = directory;
    this.env = env;
  }

  /** Makes sure that a shell is waiting, which proves that the sandbox lives. */
  async prepare(): Promise<void> {
    this.idle.push(await this.open());
  }

  async run(command: string, options: RunOptions = {}): Promise<RawResult> {
    options.signal?.throwIfAborted();
    if ([command, ...Object.values(options.env ?? {})].some((text) => text.includes("\0"))) {
      throw new RangeError("A command cannot hold a NUL byte.");
    }
    if (!options.stdin && Buffer.byteLength(command) > MAX_ARGUMENT_BYTES) {
      return this.run('eval "$(cat)"', { ...options, stdin: Buffer.from(command) });
    }
    this.idle = this.idle.filter((shell) => shell.alive);
    const waiting = this.idle.pop();
    const { result, accepted } = await this.runOn(waiting ?? (await this.open()), command, options);
    // A waiting shell can have been killed a moment ago, and then the command never ran.
    if (waiting && !accepted && !result.timedOut) return this.run(command, options);
    if (result.exitCode === null && !result.timedOut) await this.prepare();
    return result;
  }

  close(): void {
    this.closed = true;
    for (const shell of this.shells) shell.close();
  }

  private async runOn(shell: Shell, command: string, options: RunOptions) {
    options.signal?.throwIfAborted();
    const maxBytes = options.maxBytes ?? LIMITS.commandOutputBytes;
    const output = { stdout: new BoundedOutput(maxBytes), stderr: new BoundedOutput(maxBytes) };
    const began = performance.now();
    let accepted = false;
    let pid: number | null = null;
    let grace: NodeJS.Timeout | undefined;
    let killing: Promise<unknown> | undefined;
    const kill = (): void => {
      // If the kill cannot be sent, the grace period ends the wait, and the next command finds out why.
      if (grace && pid !== null) killing ??= this.run(killScript(pid), { timeoutMs: OPEN_TIMEOUT_MS }).catch(() => {});
    };
    const stop = (): void => {
      grace ??= setTimeout(() => shell.abandon(), KILL_GRACE_MS);
      kill();
    };
    const deadline = setTimeout(stop, Math.min(options.timeoutMs ?? DEFAULT_TIMEOUT_MS, LONGEST_TIMER_MS));
    options.signal?.addEventListener("abort", stop);
    let inputError: unknown;
    const exit = await shell.run({
      command,
      directory: this.directory,
      env: { ...this.env, ...options.env },
      stdin: options.stdin,
      inline: options.inline,
      onInputError: (error) => {
        inputError = error;
      },
      onAccept: () => {
        accepted = true;
      },
      onStart: (started) => {
        pid = started;
        kill();
      },
      onOutput: (stream, bytes) => {
        output[stream].add(bytes);
        options.onOutput?.(stream, bytes);
      },
    });
    const durationMs = performance.now() - began;
    clearTimeout(deadline);
    clearTimeout(grace);
    options.signal?.removeEventListener("abort", stop);
    await killing;
    if (exit && !exit.leftWriter) this.idle.push(shell);
    options.signal?.throwIfAborted();
    if (inputError) throw inputError;
    const timedOut = grace !== undefined;
    const exitCode = timedOut ? null : (exit?.exitCode ?? null);
    const result: RawResult = { ...output, exitCode, timedOut, leftProcess: exit?.leftProcess ?? true, durationMs };
    return { result, accepted };
  }

  private async open(): Promise<Shell> {
    const notRunning = (why: string): Error => new InfrastructureError("sandbox", `The sandbox is not running: ${why}`);
    if (this.closed) throw notRunning("it was closed.");
    const shell = new Shell(await this.start().catch((error: unknown) => Promise.reject(notRunning(messageOf(error)))));
    this.shells.push(shell);
    const deadline = setTimeout(() => shell.close(), this.closed ? 0 : OPEN_TIMEOUT_MS);
    const ready = await shell.ready;
    clearTimeout(deadline);
    if ("startupOutput" in ready) throw notRunning(ready.startupOutput || "bash did not start in it.");
    this.pids.push(ready.pid);
    return shell;
  }
}
