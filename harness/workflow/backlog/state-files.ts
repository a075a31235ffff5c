import { quote } from "../../../lib/text/shell-quote.js";
import { FileError, MissingFileError, type Sandbox } from "../../sandboxes/sandbox.js";
import type { WorkflowContext } from "../parts.js";
import { decodeExactly, encodeLike } from "./encoding.js";

/**
 * The workflow's markdown. Each method throws a FileError if the path cannot be used, and `read` throws a
 * DecodingError if the file is not text.
 */
export interface StateFiles {
  /** Null if there is no such file. */
  read(path: string): Promise<string | null>;
  /** Writes the file atomically. */
  write(path: string, text: string): Promise<void>;
  remove(path: string): Promise<void>;
}

const draftOf = (path: string): string => `${path}.draft`;

async function bytesOf(sandbox: Sandbox, path: string): Promise<Uint8Array | null> {
  try {
    return await sandbox.readFile(path);
  } catch (error) {
    if (error instanceof MissingFileError) return null;
    throw error;
  }
}

async function change(sandbox: Sandbox, path: string, command: string): Promise<void> {
  const { exitCode, stderr } = await sandbox.exec(command, { inline: true });
  if (exitCode !== 0) throw new FileError(`${path}: ${stderr.trim()}`);
}

/**
 * In-memory copies of files that the task protects or the image cannot store. That is enough, because a trial never
 * resumes.
 */
const unwritten = new WeakMap<WorkflowContext, Map<string, string | null>>();

export function stateFilesOf(context: WorkflowContext): StateFiles {
  const { sandbox, isProtected } = context.workspace;
  const held = unwritten.get(context) ?? new Map<string, string | null>();
  unwritten.set(context, held);
  return {
    async read(path) {
      if (held.has(path)) return held.get(path) ?? null;
      const bytes = await bytesOf(sandbox, path);
      return bytes && decodeExactly(bytes, path);
    },
    async write(path, text) {
      if (isProtected(path)) {
        held.set(path, text);
        return;
      }
      try {
        await sandbox.writeFile(draftOf(path), encodeLike(text, await bytesOf(sandbox, path)));
        await change(sandbox, path, `mv -f ${quote(draftOf(path))} ${quote(path)}`);
      } catch (error) {
        if (!context.unattended || !(error instanceof FileError)) throw error;
        held.set(path, text);
      }
    },
    async remove(path) {
      if (isProtected(path)) {
        held.set(path, null);
        return;
      }
      await change(sandbox, path, `rm -f ${quote(path)}`);
    },
  };
}
