import { asArgument, LISTING_BYTES, SUM } from "../../sandboxes/digests.js";
import type { Sandbox } from "../../sandboxes/sandbox.js";
import { TEXTS_FOLDER } from "./listing.js";

/** A file as it was at some moment. `hash` is the start of its SHA-256. */
export interface Version {
  path: string;
  hash: string;
}

export const TEXT_BYTES = 256 * 1024;
const SCRIPT_MS = 60_000;
const REVISIONS = 50;

/** The git command for use in the sandbox, where `.git` may be read-only and owned by another user. */
export const GIT = "GIT_OPTIONAL_LOCKS=0 git -c safe.directory='*' -c core.fsmonitor=false -c core.quotePath=false";

const OPENING = `LC_ALL=C; store="\${TMPDIR:-/tmp}/${TEXTS_FOLDER}"; [ -d "$store" ] || mkdir -p "$store"`;
const EACH = `while IFS= read -r -d '' hash && IFS= read -r -d '' path`;

/**
 * Uses only shell builtins, for speed. `read` succeeds only at a NUL or at its size limit, so failure means a small
 * text file.
 */
const KEEP = `${OPENING}; ${EACH}; do text=
[ -e "$store/$hash" ] || IFS= read -r -d '' -n ${TEXT_BYTES} text <"$path" || printf %s "$text" >"$store/$hash"; done`;

/** The worker can write to the store and to git, so every text is verified against its hash. */
const RECALL = `${OPENING}; ${SUM}
give() { [ -f "$1" ] && [[ $(head -c ${TEXT_BYTES} <"$1" | $sum) == "$hash"* ]] && printf = && base64 <"$1"; }
committed() { for revision in $(${GIT} --literal-pathspecs log -n ${REVISIONS} --format=%H -- "$path"); do
  ${GIT} cat-file blob "$revision:$path" | head -c ${TEXT_BYTES} >"$store/blob" && give "$store/blob" && return; done; }
${EACH}; do { give "$store/$hash" || give "$path" || committed; } </dev/null; printf '\\0'; done`;

async function runOn(sandbox: Sandbox, script: string, versions: readonly Version[]): Promise<string> {
  if (versions.length === 0) return "";
  const stdin = Buffer.from(versions.map(({ hash, path }) => `${hash}\0${asArgument(path)}\0`).join(""));
  return (await sandbox.exec(script, { stdin, maxBytes: LISTING_BYTES, timeoutMs: SCRIPT_MS })).stdout;
}

/** Copies small text files aside, under their hashes, for a later diff. */
export async function keepTexts(sandbox: Sandbox, versions: readonly Version[]): Promise<void> {
  await runOn(sandbox, KEEP, versions);
}

/** The content of each version, or null if it is large or lost. */
export async function recall(sandbox: Sandbox, versions: readonly Version[]): Promise<(Buffer | null)[]> {
  const answers = (await runOn(sandbox, RECALL, versions)).split("\0");
  return versions.map((_, index) => (answers[index] ? Buffer.from(answers[index].slice(1), "base64") : null));
}
