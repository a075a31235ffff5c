import { execFileSync } from "node:child_process";
import { afterAll, onTestFinished } from "vitest";
import { backendOf } from "../../../harness/sandboxes/backend.js";
import { connectDocker } from "../../../harness/sandboxes/docker/engine.js";
import type { SandboxKind } from "../../../harness/sandboxes/registry.js";
import type { Sandbox, SandboxSpec } from "../../../harness/sandboxes/sandbox.js";
import type { FileEntry } from "../../../lib/files/tree.js";
import { TEST_IMAGE } from "../../support/services.js";

async function open(kind: SandboxKind, wishes: Partial<SandboxSpec> = {}): Promise<Sandbox> {
  const spec = { network: false, image: TEST_IMAGE, ...wishes };
  return (await (await backendOf(kind)).connect()).open(spec);
}

/** Closed when the test ends. */
export async function ownSandbox(kind: SandboxKind, wishes?: Partial<SandboxSpec>): Promise<Sandbox> {
  const sandbox = await open(kind, wishes);
  onTestFinished(() => sandbox.close());
  return sandbox;
}

/** One sandbox for a whole `describe`, opened by the first test that is not skipped. */
export function sharedSandbox(kind: SandboxKind, wishes?: Partial<SandboxSpec>): () => Promise<Sandbox> {
  let opened: Promise<Sandbox> | undefined;
  afterAll(async () => (await opened)?.close());
  return () => {
    opened ??= open(kind, wishes);
    return opened;
  };
}

export function entry(path: string, content: string, more: Partial<FileEntry> = {}): FileEntry {
  return { path, kind: "file", bytes: Buffer.from(content), executable: false, ...more };
}

export async function containerOf(sandbox: Sandbox) {
  const docker = await connectDocker();
  const mark = `mark-${crypto.randomUUID()}`;
  await sandbox.writeFile(`/tmp/${mark}`, Buffer.from(""));
  for (const { Id, Labels } of await docker.listContainers()) {
    if (!Labels["harness-lab.owner"]?.endsWith(`-${process.pid}`)) continue;
    const container = docker.getContainer(Id);
    if (await container.infoArchive({ path: `/tmp/${mark}` }).catch(() => null)) return container;
  }
  throw new Error("The sandbox has no labelled container.");
}

/** A `sleep` that no other test or run has, to be found in the process table. */
export function uniqueSleep(): string {
  return `sleep 300.${Math.floor(Math.random() * 1e9)}`;
}

/** How many processes on this machine have exactly this command line. */
export function running(command: string): number {
  const lines = execFileSync("ps", ["-axww", "-o", "args="], { encoding: "utf8", maxBuffer: 2 ** 26 }).split("\n");
  return lines.filter((line) => line.trim() === command).length;
}
