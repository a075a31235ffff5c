import { cpus, loadavg, totalmem } from "node:os";
import { InvalidArgumentError } from "commander";
import type Docker from "dockerode";
import { connectDocker } from "../../../harness/sandboxes/docker/engine.js";
import { findImage } from "../../../harness/sandboxes/docker/images.js";
import { InputError, messageOf } from "../../../lib/errors.js";
import { blockMarkdown } from "../../../reports/markdown.js";

export function whole(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number from 1.");
  return Number(text);
}

export function showTable(title: string, headers: string[], rows: string[][]): void {
  console.log(`${title}\n\n${blockMarkdown({ kind: "table", headers, rows })}\n`);
}

/** The load says whether the figures were taken on a quiet machine. */
export function showMachine(): void {
  const hardware = `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  console.log(`${hardware}, load ${loadavg()[0]?.toFixed(1)}, Node ${process.version}\n`);
}

/** The image must be there already, or the first runner would be charged for pulling it. */
export async function engineWith(image: string): Promise<Docker> {
  const docker = await connectDocker();
  if (!(await findImage(docker, image))) throw new InputError(`The engine has no image ${image}. Pull it first.`);
  console.log(`Docker ${(await docker.version()).Version}, image ${image}\n`);
  return docker;
}

export function fail(error: unknown): void {
  console.error(messageOf(error));
  process.exitCode = error instanceof InputError ? 2 : 1;
}
