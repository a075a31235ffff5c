// A program is code that a harness brings into the sandbox: files from its folder, and a command that installs them.
import { z } from "zod";
import type { FileEntry } from "../../lib/files/tree.js";
import { hashBytes, hashJson } from "../../lib/hash.js";

export interface ProgramFile {
  /** The hash of its bytes, or of a link's target. */
  hash: string;
  mode: "file" | "executable" | "link";
}

/** What a component holds of its program, and so what is hashed and stored. */
export interface Program {
  /** By path in the program's folder. */
  files: Record<string, ProgramFile>;
  install?: string;
}

/** The bytes of programs' files, as base64 by hash. They travel with a harness, and are not stored with a run. */
export type Blobs = Record<string, string>;

/** The keys that give a component a program in harness.json. */
export const programKeys = {
  files: z
    .array(z.string().min(1))
    .optional()
    .describe("Files and folders in the harness's folder, found in the sandbox under $AGENT_DIR"),
  install: z.string().min(1).optional().describe("Run by bash in $AGENT_DIR, once for each image"),
};

export const programId = (program: Program): string => hashJson(program);

/** Where an isolating sandbox has the program. Each has its own folder, as one harness can bring several. */
export const isolatedFolder = (program: Program): string => `/opt/harness-lab/programs/${programId(program)}`;

/** The program's files, ready to write. They are checked, as a worker gets them from another machine. */
export function entriesOf({ files }: Program, blobs: Blobs): FileEntry[] {
  return Object.entries(files).map(([path, { hash, mode }]) => {
    const bytes = Buffer.from(blobs[hash] ?? "", "base64");
    if (hashBytes(bytes) !== hash || path.split("/").includes(".."))
      throw new Error(`The harness's file ${path} is not the one that was planned.`);
    return { path, bytes, kind: mode === "link" ? "link" : "file", executable: mode === "executable" };
  });
}
