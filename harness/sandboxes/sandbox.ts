import type { TreeFile } from "../../lib/files/tree.js";
import type { NetworkPolicy } from "./egress/policy.js";
import type { SandboxKind } from "./registry.js";

export const DEFAULT_WORKDIR = "/app";

/** The places outside the work directory that graders and solutions use, by the variable that names each. */
export const FIXED_PATHS = { TESTS_DIR: "/tests", SOLUTION_DIR: "/solution", VERIFIER_DIR: "/logs/verifier" } as const;
export type FixedPaths = Record<keyof typeof FIXED_PATHS, string>;

/** A host file or folder at a path in the sandbox. With no source, an empty folder that hides what lies there. */
export interface Mount {
  source: string | null;
  target: string;
  writable: boolean;
}

export interface SandboxSpec {
  /** An image that is already on the engine. Only Docker reads it. */
  image?: string;
  /** Defaults to the image's, and then to /app. */
  workdir?: string;
  user?: string;
  cpus?: number;
  memoryMb?: number;
  /**
   * `true` is a network of the sandbox's own, with a way out that leads to no other trial and no metadata service.
   * A string names a network to join as it is: `host`, or one of Docker's.
   */
  network: boolean | string;
  /** Filters what leaves by that network, which cannot be `host`, starting under this policy. */
  egress?: NetworkPolicy;
  env?: Record<string, string>;
  /** Host folders that must stay unseen even if they lie among the toolchains that bubblewrap shows. */
  hidden?: readonly string[];
  /**
   * A parent folder must come before the mounts inside it. Docker needs a local engine for them, and the host sandbox
   * applies only the work directory's mount.
   */
  mounts?: readonly Mount[];
}

export interface ExecOptions {
  timeoutMs?: number;
  signal?: AbortSignal;
  env?: Record<string, string>;
  /** Without it, the command's stdin is empty. */
  stdin?: Uint8Array;
  /** Each stream keeps this many bytes, half from its head and half from its tail. */
  maxBytes?: number;
  /**
   * Runs as a function of the open shell, which saves starting a bash: most of a small file operation's time. It is for
   * short scripts of ours that take no stdin, end with `return` and leave no process. They cannot be killed.
   */
  inline?: boolean;
  onOutput?(stream: "stdout" | "stderr", bytes: Uint8Array): void;
}

export interface ExecResult {
  stdout: string;
  stderr: string;
  /** Null when it timed out, or when it killed the shell that would have reported it. */
  exitCode: number | null;
  timedOut: boolean;
  durationMs: number;
}

/** An image to pull, or to build under a name that holds the hash of its context. */
export interface ImageRecipe {
  name: string;
  build?: { context(): Promise<readonly TreeFile[]>; timeoutSeconds: number };
}

/** For a sandbox whose paths are not what the model is told they are. */
export interface PathMapping {
  toReal(text: string): string;
  toShown(text: string): string;
}

/** A way to run commands and move files. Each command starts in the work directory, in a bash of its own. */
export interface Terminal {
  /** Returns when the command exits; what it started lives on. Throws an InfrastructureError if the sandbox is dead. */
  exec(command: string, options?: ExecOptions): Promise<ExecResult>;
  /** Throws a MissingFileError, or a FileError if it is no regular file or is larger than `maxBytes`. */
  readFile(path: string, maxBytes?: number): Promise<Uint8Array>;
  /** Makes the folders above it. Throws a FileError if it cannot. */
  writeFile(path: string, bytes: Uint8Array): Promise<void>;
  upload(files: readonly TreeFile[], directory: string): Promise<void>;
}

/** The stdin and stdout of a program of ours inside a sandbox. */
export interface Channel {
  /** Lets the program run. Its output is never paused, so it must pace itself. */
  start(onBytes: (bytes: Buffer) => void): void;
  write(bytes: Uint8Array): void;
  /** How many written bytes are still held in this process. */
  backlog(): number;
  /** Resolves with the last of its stderr. */
  readonly ended: Promise<string>;
  /** Closes its stdin. The program must then exit. */
  close(): void;
  /** For a program that is not ours, and may not exit. What it leaves running then counts for `hasBackground`. */
  kill(): Promise<void>;
}

/**
 * `outage`: something outside stopped the sandbox or filled its disk. `damaged`: it runs no command, through something
 * that happened inside it. `filled`: its own files took up the disk.
 */
export type Condition = "working" | "outage" | "damaged" | "filled";

export interface Sandbox extends Terminal {
  readonly kind: SandboxKind;
  /** The work directory, as the model sees its path. */
  readonly workdir: string;
  readonly paths: FixedPaths;
  /** Commands and file operations apply it by themselves. What passes through a channel is not mapped. */
  readonly pathMapping?: PathMapping;
  /** Whether our own tools must not show a file, by its path from the work directory. */
  isHidden?(path: string): boolean;
  /** A terminal that shares no shell with any other, for work that the agent must not touch. */
  freshTerminal(user?: string): Terminal;
  /** Whether a user, or with none the image's own, may write the fixed paths. In a local sandbox there is one user. */
  isRoot(user: string | undefined): boolean;
  /** Starts a program as the agent's user. `hasBackground` does not count it. Throws if the sandbox is dead. */
  openChannel(command: readonly string[]): Promise<Channel>;
  /** Puts a folder back as the image has it, if it has one. Returns the SHA-256 of each of its files, by path. */
  restoreFromImage?(folder: string): Promise<Map<string, string>>;
  /** Only a sandbox that was opened with `egress` has it. Connections that were made before it are cut. */
  setNetworkPolicy?(policy: NetworkPolicy): Promise<void>;
  /** Whether a process that a command left behind is still running. */
  hasBackground(): Promise<boolean>;
  /**
   * Throws an InfrastructureError if it has died or its disk is full, which could be mistaken for the agent's failure.
   */
  checkHealth(): Promise<void>;
  /** After a failure, finds out what state it is in and whether the cause lay inside it. It never throws. */
  diagnose(): Promise<Condition>;
  /** Ends every process and removes every file that is not mounted. Safe to call twice. */
  close(): Promise<void>;
}

/** A file in a working sandbox could not be read or written. */
export class FileError extends Error {
  override readonly name = "FileError";
}

/** The file to read does not exist. */
export class MissingFileError extends FileError {}
