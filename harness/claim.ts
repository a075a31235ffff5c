const ADMISSION =
  /\b(could ?not|couldn['’]t|can ?not|can['’]t|unable to|not able to|failed to|did not manage|giv(?:e|ing) up|gave up|still fail\w*|not (?:yet )?(?:fixed|solved|finished|complete))\b/i;
const SUCCESS = /(?<!not )\b(all (?:\d+ |the )?tests (?:now )?pass|tests now pass|now pass(?:es)?)\b/i;

/** Whether a closing message claims success. Stopping counts as a claim, unless the words admit failure. */
export function claimsSuccess(closingMessage: string): boolean {
  const sentences = closingMessage.split(/(?<=[.!?])\s+|\n/);
  const verdict = sentences.findLast((sentence) => ADMISSION.test(sentence) || SUCCESS.test(sentence));
  return verdict === undefined || !ADMISSION.test(verdict);
}
