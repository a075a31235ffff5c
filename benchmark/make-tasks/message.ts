const TRAILER = /^([a-z]+(-[a-z]+)*-(by|id|on|to|with)|cc|refs?|see-also|pr-url|link|differential revision): /i;
const ISSUE = String.raw`(([\w.-]+/[\w.-]+)?#\d+(?!\d)|gh-\d+(?!\d)|https?://\S+(?!\S))`;
const CLOSING = new RegExp(`^(fix(e[sd])?|close[sd]?|resolve[sd]?|refs?|see):? +(${ISSUE}[, ]*)+\\.?$`, "i");
const STAMP = /^(\(cherry picked from commit \w+\)|\W*Generated with .*|-{5,})$/;
const FILLER = new Set(
  `a add added address all an and apply bug bugs change changes chore cleanup code comment comments commit feat feedback
  few final fix fixed fixes for from in initial issue issues it minor misc more of per pr review small some stuff
  suggestion suggestions test tests the things to tweak tweaks typo up update updated updates wip work`.split(/\s+/),
);
const CATEGORIES: [category: string, sign: RegExp][] = [
  ["bug-fix", /^(bug|hot)?fix/i],
  ["feature", /^(feat|add|implement|support|introduce|allow|new)/i],
  ["refactor", /^(refactor|rename|move|simplify|extract)/i],
  ["bug-fix", /\b(fix\w*|bug|crash\w*|regression|correct\w*|prevent|avoid|handle)\b/i],
  ["feature", /\b(add\w*|implement\w*|support\w*|introduce\w*|allow\w*)\b/i],
];

/** Without trailers, and without pointers to issues that the agent cannot open. */
export function withoutTrailers(message: string): string {
  return message
    .split("\n")
    .filter((line, index) => index === 0 || ![TRAILER, CLOSING, STAMP].some((kind) => kind.test(line.trim())))
    .join("\n")
    .replace(/(?<! ) *\((#\d+[, ]*)+\)|(?<! ) *\[(skip ci|ci skip)\]/g, "")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}

export function subjectOf(message: string): string {
  return withoutTrailers(message).split("\n")[0] ?? "";
}

/** Whether the message says too little to work from. */
export function isUseless(message: string): boolean {
  if (/^(fixup!|squash!|amend!|revert ")/i.test(message)) return true;
  const text = withoutTrailers(message).replace(/https?:\/\/\S+/g, "");
  const words = [...new Intl.Segmenter("en", { granularity: "word" }).segment(text.toLowerCase())]
    .map(({ segment }) => segment)
    .filter((word) => /\p{L}/u.test(word));
  return words.length < 2 || words.every((word) => FILLER.has(word));
}

export function categoryOf(message: string): string {
  return CATEGORIES.find(([, sign]) => sign.test(subjectOf(message)))?.[0] ?? "other";
}
