import { fillPrompt } from "../../lib/package-files.js";
import type { Page } from "./page.js";

const SHOWN_URL = 300;

export const shownUrl = (url: string): string => (url.length > SHOWN_URL ? `${url.slice(0, SHOWN_URL)}…` : url);

/** Equal shares, except that what a short text leaves over goes to the longer ones. */
function fairShare(lengths: readonly number[], total: number): number {
  let left = total;
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;
    left -= length;
  }
  return total;
}

/** Pages as a model is shown them. Every line of theirs is quoted, so none can close the quotation or forge a source. */
export function researchContext(pages: readonly Page[], notes: readonly string[], characters: number): string {
  const quoted = pages.map(({ text }) => `> ${text.replaceAll("\n", "\n> ")}`);
  const lengths = quoted.map(({ length }) => length);
  const share = fairShare(lengths, characters);
  const sources = pages.map(({ url, cut }, index) => {
    const text = quoted[index] ?? "";
    const rest = cut || text.length > share ? "\n\n[The rest of this page was cut.]" : "";
    return `## Source ${index + 1}: ${shownUrl(url)}\n\n${text.slice(0, share).toWellFormed()}${rest}`;
  });
  return [
    "# Web research",
    ...(pages.length > 0 ? [fillPrompt("harness/prompts/workflow/research-sources.md"), ...sources] : []),
    ...(notes.length > 0 ? [`## Notes\n\n${notes.map((note) => `- ${note}`).join("\n")}`] : []),
  ].join("\n\n");
}
