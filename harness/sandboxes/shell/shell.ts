import { randomBytes } from "node:crypto";
import type { Readable, Writable } from "node:stream";
import { quote } from "../../../lib/text/shell-quote.js";

/** The three streams of a bash that was just started inside a sandbox. */
export interface ShellStreams {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
}

/** A command's stdin that is too large to hold in memory. */
export interface StreamedInput {
  /** The exact number of bytes. */
  length: number;
  chunks(): Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

export interface ShellCommand {
  command: string;
  directory: string;
  env: Record<string, string>;
  stdin?: Uint8Array | StreamedInput;
  inline?: boolean;
  /** The shell has read the request: from now on the command may have had effects. */
  onAccept(): void;
  onStart(pid: number): void;
  /** A streamed stdin could not be read, so the command got zeros for the rest of it. */
  onInputError(error: unknown): void;
  onOutput(stream: "stdout" | "stderr", bytes: Buffer): void;
}

export interface CommandExit {
  exitCode: number;
  /** A process newer than the command is alive or, where there is no /proc to tell, may be. */
  leftProcess: boolean;
  /** A leftover process may still write to this shell's streams, so the shell must not be used again. */
  leftWriter: boolean;
}

export const SHELL_ARGUMENTS = ["bash", "--noprofile", "--norc"];

/**
 * After this much output from background processes, pause between reads. A flood then costs little CPU, and a server
 * that logs is not blocked.
 */
const STRAY_BYTES = 16 * 2 ** 20;
const STRAY_PAUSE_MS = 20;
const MARK_START = 0x1f;
const FILLER = Buffer.alloc(2 ** 16);
/**
 * Every pipe buffers this much, so a smaller stdin is drained from the shell's input even if the command reads none.
 */
const PIPE_BYTES = 4096;
/**
 * Terminates any stdin that a killed command left unread. The spaces come first because bash 5 would swallow a NUL that
 * follows half of a multi-byte character.
 */
const REQUEST_START = "   \0";

/**
 * The loop that serves commands. Their output goes straight to the shell's own streams (kept on 3 and 4), between
 * marks that hold a random token. A request holds the token too, so stdin that a command left unread is never run.
 * `set -m` gives each command a process group. It is written for bash 3.2, which macOS ships.
 */
function serverScript(token: string): string {
  return `exec 3>&1 4>&2 >/dev/null 2>&1; set -m; trap : INT TERM HUP; ${[
    `mark() { printf '\\037${token}%s\\n' "$1"; }`,
    `finish() { pid=$!; mark "start $pid" >&3; while wait $pid; code=$?; ((code > 128)) && kill -0 $pid; do :; done`,
    "left=0 writer=0; kill -0 -$pid && left=1 writer=1; [[ -d /proc/self ]] || left=1",
    // /proc/loadavg ends with the newest process id. Checking the few ids since the command's is faster than listing
    // /proc.
    "newest=0; read -r _ _ _ _ newest </proc/loadavg",
    "if ((newest >= pid && newest - pid < 64)); then for ((p = pid + 1; p <= newest; p++)); do examine $p; done",
    `else for p in /proc/[0-9]*; do ((\${p#/proc/} > pid)) && examine \${p#/proc/}; done; fi`,
    `report $code $left $writer; }`,
    "examine() { [[ -d /proc/$1 ]] && left=1 || return",
    "[[ /proc/$1/fd/1 -ef /dev/fd/3 || /proc/$1/fd/2 -ef /dev/fd/4 ]] && writer=1; }",
    `report() { mark end >&4; mark "end $*" >&3; }`,
    `mark "ready $$" >&3`,
    `while IFS= read -r -d '' request; do [[ $request == ${token}* ]] && eval "\${request#${token}}"; done; exit`,
  ].join("; ")}\n`;
}

function jobScript({ command, env, stdin, inline }: ShellCommand): string {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${quote(value)} `);
  if (inline) return `inline() { ${command}\n}; ${variables.join("")}inline </dev/null >&3 2>&4; report $? 0 0`;
  const run = `${variables.join("")}bash -c ${quote(command)} >&3 2>&4 3>&- 4>&-`;
  // Drain a large stdin here. The shell would skip the unread part a byte at a time, which delays the next command.
  const reader = (stdin?.length ?? 0) > PIPE_BYTES ? `{ ${run}; code=$?; cat; exit $code; }` : run;
  return `${stdin?.length ? `(head -c ${stdin.length} | ${reader})` : `${run} </dev/null`} & finish`;
}

function requestScript(command: ShellCommand): string {
  const directoryArgument = quote(command.directory);
  return `mark accept >&3; cd ${directoryArgument} || { mkdir -p ${directoryArgument}; cd ${directoryArgument}; }; ${jobScript(command)}`;
}

/** A command waits for its stdin's full length. Closing its shell instead would end a container that it keeps alive. */
async function* toFullLength(input: StreamedInput, onError: (error: unknown) => void): AsyncGenerator<Uint8Array> {
  let unsent = input.length;
  try {
    for await (const chunk of input.chunks()) {
      unsent -= chunk.length;
      yield chunk;
    }
  } catch (error) {
    onError(error);
  }
  for (; unsent > 0; unsent -= FILLER.length) yield FILLER.subarray(0, unsent);
}

/** Splits a stream into output and marks, wherever the chunks happen to break. */
function splitMarks(prefix: Buffer, onBytes: (bytes: Buffer) => void, onMark: (words: string[]) => void) {
  let pending: Buffer | null = null;
  return (chunk: Buffer): void => {
    let rest: Buffer = pending ? Buffer.concat([pending, chunk]) : chunk;
    let start = rest.indexOf(prefix);
    for (let end = rest.indexOf(10, start); start >= 0 && end >= 0; end = rest.indexOf(10, start)) {
      if (start > 0) onBytes(rest.subarray(0, start));
      onMark(rest.toString("latin1", start + prefix.length, end).split(" "));
      rest = rest.subarray(end + 1);
      start = rest.indexOf(prefix);
    }
    if (start < 0) start = rest.indexOf(MARK_START, Math.max(0, rest.length - prefix.length));
    pending = start < 0 ? null : rest.subarray(start);
    const output = start < 0 ? rest : rest.subarray(0, start);
    if (output.length > 0) onBytes(output);
  };
}

/** One open channel into a sandbox. It runs one command at a time, for about the price of a fork. */
export class Shell {
  /** Resolves with the shell's process id inside the sandbox or, if it exited before it was ready, with its output. */
  readonly ready: Promise<{ pid: number } | { startupOutput: string }>;
  alive = true;
  private readonly streams: ShellStreams;
  private readonly token = randomBytes(12).toString("hex");
  private current: {
    command: ShellCommand;
    open: Set<"stdout" | "stderr">;
    exit: CommandExit | null;
    resolve(exit: CommandExit | null): void;
  } | null = null;
  private strayBytes = 0;

  constructor(streams: ShellStreams) {
    this.streams = streams;
    this.ready = new Promise((resolve) => {
      let startupOutput = "";
      const prefix = Buffer.from(`\x1f${this.token}`);
      for (const name of ["stdout", "stderr"] as const) {
        const onBytes = (bytes: Buffer): void => {
          if (startupOutput.length < 500) startupOutput += bytes.subarray(0, 500);
          this.takeOutput(name, bytes);
        };
        const onMark = (words: string[]): void =>
          words[0] === "ready" ? resolve({ pid: Number(words[1]) }) : this.takeMark(name, words);
        streams[name].on("data", splitMarks(prefix, onBytes, onMark));
      }
      streams.stdout.on("close", () => {
        this.close();
        resolve({ startupOutput: startupOutput.trim() });
      });
    });
    for (const stream of [streams.stdin, streams.stdout, streams.stderr]) stream.on("error", () => this.close());
    streams.stdin.write(serverScript(this.token));
  }

  /** Null means that the shell ended before the command's exit could be reported. */
  run(command: ShellCommand): Promise<CommandExit | null> {
    if (!this.alive) return Promise.resolve(null);
    return new Promise((resolve) => {
      this.current = { command, open: new Set(["stdout", "stderr"]), exit: null, resolve };
      this.streams.stdin.write(`${REQUEST_START}${this.token}${requestScript(command)}\0`);
      if (command.stdin instanceof Uint8Array) this.streams.stdin.write(command.stdin);
      else if (command.stdin) void this.feed(command, command.stdin);
    });
  }

  /** Stops waiting for the running command, and leaves the streams open for whatever still writes to them. */
  abandon(): void {
    this.alive = false;
    this.settle(null);
  }

  close(): void {
    this.abandon();
    for (const stream of [this.streams.stdin, this.streams.stdout, this.streams.stderr]) stream.destroy();
  }

  private async feed(command: ShellCommand, input: StreamedInput): Promise<void> {
    for await (const chunk of toFullLength(input, command.onInputError)) {
      // The rest of a killed command's stdin must not be mixed with the next request.
      if (this.current?.command !== command) return;
      await new Promise((resolve) => this.streams.stdin.write(chunk, resolve));
    }
  }

  private settle(exit: CommandExit | null): void {
    this.current?.resolve(exit);
    this.current = null;
  }

  private takeOutput(name: "stdout" | "stderr", bytes: Buffer): void {
    if (this.current?.open.has(name)) {
      this.current.command.onOutput(name, bytes);
      return;
    }
    this.strayBytes += bytes.length;
    const stream = this.streams[name];
    if (this.current || this.strayBytes <= STRAY_BYTES || stream.isPaused()) return;
    stream.pause();
    setTimeout(() => stream.resume(), STRAY_PAUSE_MS).unref();
  }

  private takeMark(name: "stdout" | "stderr", [word, first, left, writer]: string[]): void {
    const current = this.current;
    if (word === "accept") current?.command.onAccept();
    if (word === "start") current?.command.onStart(Number(first));
    if (word !== "end" || !current) return;
    if (name === "stdout") {
      current.exit = { exitCode: Number(first), leftProcess: left === "1", leftWriter: writer === "1" };
    }
    current.open.delete(name);
    if (current.open.size === 0) this.settle(current.exit);
  }
}
