export const LONGEST_URL = 2000;

const BRACKETS: Record<string, string> = { ")": "(", "]": "[", "}": "{" };
const WEB = "(?:the )?(?:web|internet|net)";
const ONLINE = `(?:online|on ${WEB})`;
/** After these, "research" is a noun. */
const COMPOUNDS =
  "(?:papers?|labs?|groups?|teams?|notes?|projects?|data|institutes?|assistants?|tools?|pages?|is|shows)";
const ASKS = new RegExp(
  [
    `(?:^|\\b(?:please|first|then|also|should|must|you|you to|need to|and) )research(?:\\b:)? (?!${COMPOUNDS}\\b)`,
    "\\b(?:do|doing|conduct|perform|run|use|with|after) (?:\\w+ ){0,3}(?:research|web search(?:es)?)" +
      `\\b(?! ${COMPOUNDS}\\b)`,
    "\\b(?:by|after|start|begin) researching\\b",
    "\\b(?:web|online|internet) research\\b",
    `\\b(?:search|browse|consult|check|use) (?:the (?:web|internet)|${ONLINE})\\b(?! (?:app|page|server|ui|api)\\b)`,
    `\\b(?:search|research|look\\b.{0,40}\\bup|look for|read up|find out)\\b.{0,80}\\b${ONLINE}\\b`,
    "(?:^|\\b(?:please|first|then) )google (?:for|it|how|what|the)\\b",
  ].join("|"),
);
const DENIES = /\b(?:no|not|never|without|avoid|skip|don['’]?t|needn['’]t|mustn['’]t|shouldn['’]t)\b/;

/** Whether an English prompt asks for research, and does not merely mention or forbid it. */
export function asksForResearch(prompt: string): boolean {
  return prompt
    .toLowerCase()
    .split(/[.!?;,](?:\s|$)|[\r\n]|\bbut\b/)
    .map((clause) =>
      clause
        .replace(/[*_`]/g, "")
        .replace(/\s+/g, " ")
        .replace(/^[^a-z]+/, ""),
    )
    .some((clause) => {
      const found = ASKS.exec(clause);
      return found !== null && !DENIES.test(clause.slice(0, found.index + found[0].length));
    });
}

/** Drops the sentence's punctuation, and a closing bracket that the address did not open. */
function trimmed(found: string): string {
  let text = found;
  for (;;) {
    const last = text.at(-1) ?? "";
    const opening = BRACKETS[last];
    const unopened = opening !== undefined && text.split(last).length > text.split(opening).length;
    if (!unopened && !/[.,;:!?'*]/.test(last)) return text;
    text = text.slice(0, -1);
  }
}

/** The http and https addresses in a prompt, in order. One with a placeholder such as `{id}` is a pattern, and no page. */
export function urlsIn(prompt: string): URL[] {
  const found = prompt.replaceAll("](", "] (").match(/\bhttps?:\/\/[^\s<>"`|“”‘’。，、；（）]+/gi) ?? [];
  return found
    .filter((text) => text.length <= LONGEST_URL)
    .map(trimmed)
    .filter((text) => URL.canParse(text) && !text.includes("{"))
    .map((text) => new URL(text));
}
