import { randomBytes } from "node:crypto";
import { lstatSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, InfrastructureError, messageOf } from "../../../lib/errors.js";
import { hashBytes } from "../../../lib/hash.js";
import type { Environment } from "../transport/proxy.js";
import { queueing } from "./working-time.js";

// A lease is a queue of tickets in a folder. Each ticket is a Unix socket on which its owner listens, so the kernel
// tells the next in line when the owner has left or was killed. Nothing polls, and no time-out has to guess.

/**
 * Waits for the lease and returns a function that releases it. The wait is excluded from `clockSignal`'s working time.
 */
export type Lease = (signal: AbortSignal, clockSignal?: AbortSignal) => Promise<() => void>;

const DIGITS = 12;
const TICKET = /^\d{12}-/;
const BUSY_MS = 50;

/** Not under TMPDIR, which two terminals need not agree on. */
function folderOf(name: string, env: Environment): string {
  const root = env.HARNESS_LAB_LEASES || `/tmp/harness-lab-leases-${process.getuid?.()}`;
  mkdirSync(root, { recursive: true, mode: 0o700 });
  if (!env.HARNESS_LAB_LEASES && lstatSync(root).uid !== process.getuid?.()) {
    throw new Error(`${root} belongs to another user`);
  }
  const folder = join(root, hashBytes(name).slice(0, 12));
  // The system would cut a longer path without an error.
  if (Buffer.byteLength(folder) > 75) throw new Error(`${root} is too long a path for a socket`);
  mkdirSync(folder, { recursive: true });
  return folder;
}

/** Resolves when the connection to a ticket's owner ends, with the code of its error if it had one. */
function watch(ticket: string, signal: AbortSignal): Promise<string | undefined> {
  return new Promise((resolve) => {
    let code: string | undefined;
    const socket = connect(ticket).resume();
    const abort = (): void => void socket.destroy();
    signal.addEventListener("abort", abort);
    socket.on("error", (error) => {
      code = codeOf(error);
    });
    socket.on("close", () => {
      signal.removeEventListener("abort", abort);
      resolve(code);
    });
  });
}

async function waitForRelease(ticket: string, signal: AbortSignal): Promise<void> {
  for (;;) {
    signal.throwIfAborted();
    const code = await watch(ticket, signal);
    if (code === "ENOENT" || code === "ECONNREFUSED") return rmSync(ticket, { force: true });
    if (code === "EAGAIN") await sleep(BUSY_MS);
    else if (code && code !== "ECONNRESET") throw new Error(`${code} on ${ticket}`);
  }
}

async function acquire(folder: string, signal: AbortSignal): Promise<() => void> {
  const id = randomBytes(6).toString("hex");
  const tickets = (): string[] =>
    readdirSync(folder)
      .filter((name) => TICKET.test(name))
      .sort();
  const waiters = new Set<Socket>();
  const server = createServer((socket) => {
    waiters.add(socket);
    socket.on("error", () => {}).on("close", () => waiters.delete(socket));
  });
  let own = `new-${id}`;
  const release = (): void => {
    server.close();
    for (const socket of waiters) socket.destroy();
    rmSync(join(folder, own), { force: true });
  };
  try {
    // Listen before renaming the socket to a ticket, or another process could take the ticket for a dead one.
    await new Promise<void>((listening, failed) => server.on("error", failed).listen(join(folder, own), listening));
    let queue = tickets();
    // Renumber until our ticket is seen to be last. After that, every newcomer sees it and queues behind it.
    while (queue.at(-1) !== own) {
      const next = `${String(Number.parseInt(queue.at(-1) ?? "0", 10) + 1).padStart(DIGITS, "0")}-${id}`;
      renameSync(join(folder, own), join(folder, next));
      own = next;
      queue = tickets();
    }
    for (const ahead of queue.slice(0, -1).reverse()) await waitForRelease(join(folder, ahead), signal);
    signal.throwIfAborted();
    return release;
  } catch (error) {
    release();
    throw error;
  }
}

export function leaseNamed(name: string, env: Environment): Lease {
  return async (signal, clockSignal = signal) => {
    signal.throwIfAborted();
    try {
      return await queueing(clockSignal, acquire(folderOf(name, env), signal));
    } catch (error) {
      signal.throwIfAborted();
      throw new InfrastructureError(
        "harness",
        `The lease "${name}" could not be taken: ${messageOf(error)}. Set HARNESS_LAB_LEASES to a folder of yours.`,
      );
    }
  };
}
