import { ANY_FILE, type Effect, edit } from "./effects.js";

const SEARCHES_LOG = /^(--all|--branches|--remotes|--tags|--reflog|--grep|--patch$|-[pug]$|-[SGL])|\w\.\.\w/;
/** A hash, an ancestor, a remote branch or a release tag. */
const OTHER_REVISION = /(^|\.\.)((?=[a-f]*\d)[\da-f]{7,40}(?![\w/-])|HEAD[~^@]|(origin|upstream)\/|v\d+\.\d)/;

/**
 * Whether a git command searches other commits. Looking at the work tree, the last few subjects or a line's author is
 * ordinary orientation, and does not count.
 */
function digsInHistory(verb: string, args: readonly string[], filtered: boolean): boolean {
  const namesRevision = args.some((arg) => OTHER_REVISION.test(arg));
  if (/^(log|rev-list|whatchanged)$/.test(verb)) return filtered || args.some((arg) => SEARCHES_LOG.test(arg));
  if (/^(show|diff|checkout|restore|grep|cat-file)$/.test(verb)) return namesRevision;
  return /^(reflog|fsck|cherry-pick)$/.test(verb);
}

/** `filtered` says that its output goes to a search. */
export function gitEffects(words: readonly string[], filtered: boolean): Effect[] {
  const start = words.findIndex((word, at) => !word.startsWith("-") && !/^-[Cc]$/.test(words[at - 1] ?? ""));
  const [verb = "", ...args] = words.slice(Math.max(0, start));
  const paths = args.filter((arg) => !arg.startsWith("-") && arg !== "HEAD");
  if (digsInHistory(verb, args, filtered)) return [{ kind: "history", command: `git ${words.join(" ")}` }];
  if (verb === "stash" && !/^(list|show|drop|clear)$/.test(args[0] ?? "")) {
    return [{ kind: "stash", hidden: !/^(pop|apply)$/.test(args[0] ?? "") }];
  }
  if (verb === "reset" && args.includes("--hard")) return [edit(ANY_FILE, "restore")];
  if (verb === "rm" && !args.includes("--cached")) return paths.map((path) => edit(path, "delete"));
  if (!/^(checkout|restore)$/.test(verb) || args.some((arg) => /^(-[bB]|--staged)$/.test(arg))) return [];
  return paths.map((path) => edit(path === "." ? ANY_FILE : path, "restore"));
}
