import { posix } from "node:path";
import { InputError } from "../../lib/errors.js";
import { bytesOf } from "../../lib/files/content.js";
import type { TreeFile } from "../../lib/files/tree.js";
import { globMatcher } from "../../lib/glob.js";
import { LIMITS, shownLimit } from "../../lib/input/limits.js";

/** Docker's patterns have only *, **, ? and [], and are anchored at the context's root. */
const SYNTAX = { dot: true, nobrace: true, noextglob: true, nonegate: true };
/** The builder needs these even if they are listed. The classic one then keeps them out of the image by itself. */
const ALWAYS_SENT = ["Dockerfile", ".dockerignore"];

function parseRule(line: string): { keeps: boolean; matches(path: string): boolean } {
  if (line.length > LIMITS.ignoreRuleBytes) {
    throw new InputError(
      `The .dockerignore rule "${line.slice(0, 40)}…" is over the limit of ${shownLimit("ignoreRuleBytes")}. Write one rule a line.`,
    );
  }
  const keeps = line.startsWith("!");
  const glob = posix
    .normalize(line.slice(keeps ? 1 : 0).trim())
    .replace(/^\/+|(?<!\/)\/+$/g, "")
    .replace(/[()|]/g, "\\$&")
    .replace(/\*\*(?=[^/])/g, "**/*");
  return { keeps, matches: glob === "" || glob === "." ? () => false : globMatcher([glob, `${glob}/**`], SYNTAX) };
}

function keptBy(files: readonly TreeFile[]): (path: string) => boolean {
  const list = ["Dockerfile.dockerignore", ".dockerignore"]
    .map((name) => files.find(({ path }) => path === name))
    .find(Boolean);
  const lines = new TextDecoder().decode(list && bytesOf(list)).split("\n");
  const lastFirst = lines
    .filter((line) => line.trim() !== "" && !line.startsWith("#"))
    .map((line) => parseRule(line.trim()))
    .reverse();
  return (path) => lastFirst.find((rule) => rule.matches(path))?.keeps ?? true;
}

/** Applying .dockerignore is the client's job: the engine would let `COPY . .` take all that it is sent. */
export function withoutIgnored(files: TreeFile[]): TreeFile[] {
  const isKept = keptBy(files);
  return files.filter(({ path }) => ALWAYS_SENT.includes(path) || isKept(path));
}

/** What COPY may see of a context that `withoutIgnored` made. */
export function copyableFiles(context: readonly TreeFile[]): TreeFile[] {
  const isKept = keptBy(context);
  return context.filter(({ path }) => !ALWAYS_SENT.includes(path) || isKept(path));
}
