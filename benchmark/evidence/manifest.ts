import { sha256 } from "../../harness/sandboxes/digests.js";
import { type FileEntry, modeOf } from "../../lib/files/tree.js";

/** The SHA-256 of some bytes, under which a run stores them once. */
export type ContentId = string;

export interface StoredFile {
  /** From the work directory, with forward slashes. An artifact's path is absolute. */
  path: string;
  kind: FileEntry["kind"];
  /** The permission bits, such as 0o644. */
  mode: number;
  size: number;
  /** A file's bytes or a link's target. Null for a folder, for a deleted file, and for what was over a limit. */
  content: ContentId | null;
}

export interface ChangedFile extends StoredFile {
  status: "added" | "modified" | "deleted";
  /** In seconds since 1970. Build tools go by it, so it is restored too. */
  modified?: number;
}

/** Something that was not stored whole. */
export interface Cut {
  part: "change" | "diff" | "artifacts" | "graderOutput";
  /** A sentence for the user, which names the limit or the cause. */
  reason: string;
}

/** What the agent left behind, before any grader ran. */
export interface StoredChange {
  /** With folders, and with what lies in .git. */
  files: ChangedFile[];
  diff: ContentId;
  /** A hash of the instruction, the environment, and the names and sizes of the files that the agent began with. */
  start: string;
  /** Places outside the work directory that changed. Their content is not stored. */
  outside: string[];
  leftProcess: boolean;
}

export interface StoredGrader {
  files: StoredFile[];
  timeoutSeconds: number;
  protectedGlobs: string[];
  /** A hash of its other settings, which are not stored because they can hold secrets. */
  settings?: string;
}

/** What a trial did, with each piece of content named by its id. */
export interface EvidenceManifest {
  /** Null if the agent's work never ended, or the sandbox could not be read after it. */
  change: StoredChange | null;
  /** With their folders. */
  artifacts: StoredFile[];
  /** If the artifacts are what a separate verifier was given, a hash of the parts of the task that decided on them. */
  handover?: string;
  graderOutput: ContentId | null;
  /** The grader's report in the Common Test Report Format. */
  ctrf: ContentId | null;
  /** The grader as it then was, against which a restored state is checked. Null if it is in an image or too large. */
  grader: StoredGrader | null;
  cuts: Cut[];
}

/** A manifest with the content that it names, as JSON that a worker can send. */
export interface PackedEvidence {
  manifest: EvidenceManifest;
  /** In base64. */
  contents: string[];
}

/** A file on its way into the store. It has no bytes if they were over a limit or could not be read. */
export type LoadedFile = Omit<StoredFile, "content"> & { bytes: Uint8Array | undefined };

/** Adds bytes to the evidence that is being packed. */
export type Keep = (bytes: Uint8Array) => ContentId;

/** Gives the bytes that a run stored, or null if they are missing or damaged. */
export type ReadContent = (id: ContentId) => Buffer | null;

/** `packed` joins a manifest to all that `keep` was given. */
export function startPacking(): { keep: Keep; packed(manifest: EvidenceManifest): PackedEvidence } {
  const contents = new Map<ContentId, Uint8Array>();
  return {
    keep(bytes) {
      const id = sha256(bytes);
      contents.set(id, bytes);
      return id;
    },
    packed: (manifest) => ({
      manifest,
      contents: [...contents.values()].map((bytes) =>
        Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64"),
      ),
    }),
  };
}

/** Every piece of content that a manifest names. */
export function contentIdsOf({ change, artifacts, grader, graderOutput, ctrf }: EvidenceManifest): ContentId[] {
  const files = [...(change?.files ?? []), ...artifacts, ...(grader?.files ?? [])];
  return [change?.diff, graderOutput, ctrf, ...files.map(({ content }) => content)].filter(
    (id) => typeof id === "string",
  );
}

export function loadedFile({ path, kind, bytes, executable }: FileEntry): LoadedFile {
  return { path, kind, bytes, mode: modeOf({ executable }), size: bytes.length };
}

export function storedFile({ path, kind, mode, size, bytes }: LoadedFile, keep: Keep): StoredFile {
  return { path, kind, mode, size, content: bytes && kind !== "directory" ? keep(bytes) : null };
}

export const isInGitFolder = (path: string): boolean => /(^|\/)\.git(\/|$)/.test(path);
