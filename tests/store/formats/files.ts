import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished, type TestContext } from "vitest";
import { type ReadOptions, type Results, readResults } from "../../../store/formats/read.js";

/** Text and bytes are written as they are, anything else as JSON. */
export type Content = string | Buffer | object;

export function bytes(content: Content): Buffer {
  if (Buffer.isBuffer(content)) return content;
  return Buffer.from(typeof content === "string" ? content : JSON.stringify(content, null, 1));
}

/** A folder that is removed after the test. */
export async function folderOf(files: Record<string, Content> = {}): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "formats-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), bytes(content));
  }
  return folder;
}

export async function read(name: string, content: Content, options?: ReadOptions): Promise<Results> {
  return readResults(join(await folderOf({ [name]: content }), name), options);
}

export function realData(name: string, context: TestContext): string {
  const path = fileURLToPath(new URL(`../../../../shared/data/${name}`, import.meta.url));
  context.skip(!existsSync(path), `the third-party sample ../shared/data/${name} is absent`);
  return path;
}
