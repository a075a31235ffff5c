import { z } from "zod";
import { LIMITS } from "../../lib/input/limits.js";
import { FileError } from "../sandboxes/sandbox.js";
import { replaceOnce } from "./replace-once.js";
import { defineTool, type ToolContext, toolError } from "./tool.js";
import { workspacePath } from "./workspace-path.js";

const MAX_READ_CHARACTERS = 256 * 1024;

const path = z.string().min(1).describe("Relative to the work directory");

/** A BOM stays in the text, so that writing the text back keeps it. */
async function readUtf8(file: string, { sandbox }: ToolContext): Promise<string> {
  const bytes = await sandbox.readFile(file, LIMITS.toolFileBytes);
  try {
    if (!bytes.includes(0)) return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    // Refused below, like a binary file.
  }
  throw new FileError(`${file} is not UTF-8 text. Use a terminal command on it.`);
}

export const readFile = defineTool({
  description: "Read a text file, whole or some of its lines.",
  parameters: z.object({
    path,
    offset: z.number().int().min(1).optional().describe("The first line to show, from 1"),
    limit: z.number().int().min(1).optional().describe("How many lines to show"),
  }),
  async run({ path, offset = 1, limit = Number.POSITIVE_INFINITY }, context) {
    const text = await readUtf8(await workspacePath(path, context, "read"), context);
    if (text === "") return "[the file is empty]";
    const lines = text.replace(/^\uFEFF/, "").split(/(?<=\n)/);
    if (offset > lines.length) return toolError(`${path} has only ${lines.length} lines.`);
    const wanted = lines.slice(offset - 1, offset - 1 + limit).join("");
    const shown = wanted.slice(0, MAX_READ_CHARACTERS).toWellFormed();
    if (shown.length === wanted.length && offset - 1 + limit >= lines.length) return shown;
    const wholeLines = shown.split("\n").length - 1;
    if (wholeLines === 0) return `${shown}\n[line ${offset} is too long to show; use a terminal command for the rest]`;
    return `${shown}\n[the file has ${lines.length} lines; go on with offset ${offset + wholeLines}]`;
  },
});

export const writeFile = defineTool({
  description: "Create a file or replace all of it. Missing folders are made.",
  parameters: z.object({ path, content: z.string() }),
  async run({ path, content }, context) {
    const bytes = Buffer.from(content);
    await context.sandbox.writeFile(await workspacePath(path, context, "write"), bytes);
    return `Wrote ${bytes.length} bytes to ${path}.`;
  },
});

export const editFile = defineTool({
  description: "Replace one piece of a file. old_text must occur exactly once: add neighbouring lines until it does.",
  parameters: z.object({ path, old_text: z.string(), new_text: z.string() }),
  async run({ path, old_text, new_text }, context) {
    const file = await workspacePath(path, context, "write");
    const text = await readUtf8(file, context).catch((error: unknown) => {
      // A small model may otherwise try the same edit of a missing file again and again.
      throw error instanceof FileError
        ? new FileError(`${error.message} (Only an existing text file can be edited. A new one must be written whole.)`)
        : error;
    });
    const edit = replaceOnce(text, old_text, new_text);
    if ("problem" in edit) return toolError(`${path} was not changed: ${edit.problem}`);
    await context.sandbox.writeFile(file, Buffer.from(edit.text));
    return `Edited ${path} at line ${edit.line}.`;
  },
});
