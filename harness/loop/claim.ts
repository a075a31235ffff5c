const INABILITY = "could ?not|couldn't|can ?not|can't|unable to|not able to|failed to|did(?: not|n't) manage";

/** An inability counts only when it is the writer's: "the parser could not read tabs" describes the bug. */
const ADMISSION = new RegExp(
  [
    String.raw`(?:^\W*|\bbut |\b(?:I|we)(?:'m|'ve| am| are| was| were| have| still| just| also)* )(?:${INABILITY})\b`,
    String.raw`\b(?:wasn't|weren't|haven't been) able to\b|\b(?:giv(?:e|ing)|gave) up\b`,
    String.raw`\bstill (?:fail|broken)|\bnot (?:yet )?(?:fixed|solved|finished|complete)\b`,
    String.raw`\bnot all (?:\w+ ){0,2}tests\b|\btests? (?:still )?(?:(?:do|does)(?: not|n't) pass|(?:is|are) failing)`,
  ].join("|"),
  "i",
);
const SUCCESS = /\b(all (?:\d+ |the )?tests (?:now )?pass|now pass(?:es)?)\b/i;

/** Whether a closing message claims success. Stopping counts as a claim, unless the words admit failure. */
export function claimsSuccess(closingMessage: string): boolean {
  const sentences = closingMessage.replaceAll("’", "'").split(/(?<=[.!?])\s+|\n/);
  const verdict = sentences.findLast((sentence) => ADMISSION.test(sentence) || SUCCESS.test(sentence));
  return verdict === undefined || !ADMISSION.test(verdict);
}
