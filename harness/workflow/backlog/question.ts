import { hashBytes } from "../../../lib/hash.js";
import { clip } from "../../../lib/text/clip.js";
import type { WorkflowEnding } from "../parts.js";
import { ARCHIVE, PLANNING, QUESTION, RESPONSE } from "./layout.js";
import { linesOf, wordsOf } from "./markdown.js";
import { addDecision } from "./planning.js";
import type { StateFiles } from "./state-files.js";

const QUESTION_CHARACTERS = 2000;
const BARE_TITLE = /^(tbd( response)?|(open )?questions?|response|answer|decision|to be (decided|determined))?$/;
/** Small models fill in the file to say that they have nothing to ask. */
const NO_QUESTION =
  /^(none|n a|nothing( to (ask|decide))?|(there are )?no (open |outstanding )?(questions?|ambiguit(y|ies))( (for now|at this time|so far))?)$/;

/** What a file says besides comments and a bare title. */
export function saidIn(text: string | null): string {
  const said = linesOf(text ?? "").filter(
    ({ shown }) => !(/^#+\s+\D*$/.test(shown) && BARE_TITLE.test(wordsOf(shown))),
  );
  return said
    .map(({ shown }) => shown.trimEnd())
    .join("\n")
    .trim();
}

export function questionIn(text: string | null): string | null {
  const said = saidIn(text);
  return said === "" || NO_QUESTION.test(wordsOf(said)) ? null : said;
}

export const waitingFor = (question: string): WorkflowEnding => ({
  ending: "question",
  why: `${QUESTION} asks:\n\n${clip(question, QUESTION_CHARACTERS)}\n\nWrite the answer in ${RESPONSE}, and run again.`,
});

/**
 * Archives an answered question, or ends the run if it is unanswered. File names are content hashes, so each write is
 * safe to repeat.
 */
export async function settleQuestion(files: StateFiles): Promise<WorkflowEnding | null> {
  const asked = await files.read(QUESTION);
  const response = await files.read(RESPONSE);
  const question = questionIn(asked);
  const answer = saidIn(response);
  if (question && !answer) return waitingFor(question);
  if (!answer) return null;
  const name = `tbd-${hashBytes(`${question}\0${answer}`).slice(0, 8)}`;
  if (question) {
    const planning = (await files.read(PLANNING)) ?? "";
    const decided = addDecision(planning, `<!-- ${name} -->`, clip(question, QUESTION_CHARACTERS), answer);
    await files.write(PLANNING, decided);
    await files.write(`${ARCHIVE}/${name}.md`, asked ?? "");
  }
  // An answer that was left without its question must not pass for the answer to the next.
  await files.write(`${ARCHIVE}/${name}-response.md`, response ?? "");
  await files.remove(QUESTION);
  await files.remove(RESPONSE);
  return null;
}
