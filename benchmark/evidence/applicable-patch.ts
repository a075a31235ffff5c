/** What running Python's tools leaves behind. It is no part of a solution. */
const CACHE = /\/(__pycache__|\.\w+_cache|\.hypothesis|[^/]+\.egg-info)\//;
/** A line of a file starts with a space or a sign, so these can only be the stored diff's own remarks. */
const NO_CONTENT = /\n(Binary files |\[\.\.\. this file's lines)/;
const CLOSING_NOTES = /(?<=^|\n)\[\.\.\. (?!this file's lines)[^\n]*\n/g;

/** The part of a stored diff that `git apply` takes. `leftOut` names the files whose change the diff does not hold. */
export function applicablePatch(diff: string): { patch: string; leftOut: string[] } {
  const headerOf = (part: string): string => part.slice(0, part.indexOf("\n"));
  const parts = diff
    .replace(CLOSING_NOTES, "")
    .split(/(?<=\n)(?=diff --git )/)
    .filter((part) => !CACHE.test(headerOf(part)));
  return {
    patch: parts.filter((part) => !NO_CONTENT.test(part)).join(""),
    leftOut: parts.filter((part) => NO_CONTENT.test(part)).map((part) => headerOf(part).replace(/^.* ("?)b\//, "$1")),
  };
}
