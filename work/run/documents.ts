import { join, posix } from "node:path";
import { z } from "zod";
import { FileError, type Sandbox } from "../../harness/sandboxes/sandbox.js";
import { hashBytes } from "../../lib/hash.js";
import { quote } from "../../lib/text/shell-quote.js";
import { pathPrefixes, readStored, stateFolder, writeJson } from "../folder.js";

/**
 * The hashes of the last two texts at each path. Both are kept, as a kill can come between recording and writing one.
 */
const writtenSchema = z.record(z.string(), z.array(z.string()));

/** The hash of what lies at a path, "absent", or "other" for what is no readable file. */
async function contentAt(sandbox: Sandbox, path: string): Promise<string> {
  const place = quote(`./${path}`);
  const { stdout } = await sandbox.exec(
    `if [ -L ${place} ]; then echo other; elif [ ! -e ${place} ]; then echo absent; fi`,
  );
  if (stdout) return stdout.trim();
  return sandbox
    .readFile(path)
    .then(hashBytes, (error) => (error instanceof FileError ? "other" : Promise.reject(error)));
}

/**
 * Writes a document under its name if that is free, or still holds what we last wrote. Else PLAN.md becomes
 * PLAN.harness-lab.md. It writes from inside the sandbox, where no link can lead to the host's files.
 */
export async function publish(directory: string, sandbox: Sandbox, file: string, text: string): Promise<string> {
  const wanted = posix.normalize(file);
  if (/^(\/|\.\.(\/|$))/.test(wanted)) throw new FileError("it lies outside the folder");
  const links = pathPrefixes(wanted)
    .slice(0, -1)
    .map((step) => `[ -L ${quote(`./${step}`)} ]`);
  if (links.length > 0 && (await sandbox.exec(links.join(" || "))).exitCode === 0)
    throw new FileError("a folder above it is a link");
  const listPath = join(stateFolder(directory), "documents.json");
  const written = readStored(listPath, writtenSchema) ?? {};
  const extension = posix.extname(wanted);
  const stem = wanted.slice(0, wanted.length - extension.length);
  for (let copy = 0; ; copy++) {
    const suffix = copy > 1 ? `-${copy}` : "";
    const path = copy === 0 ? wanted : `${stem}.harness-lab${suffix}${extension}`;
    const present = await contentAt(sandbox, path);
    if (present !== "absent" && !(Object.hasOwn(written, path) && written[path]?.includes(present))) continue;
    const bytes = Buffer.from(text);
    writeJson(listPath, { ...written, [path]: [present, hashBytes(bytes)] });
    await sandbox.writeFile(path, bytes);
    return path;
  }
}
