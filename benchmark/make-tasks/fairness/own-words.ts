import { withoutTrailers } from "../message.js";
import type { Drop } from "../screen.js";
import type { CommitText } from "./commit-text.js";
import type { Needs } from "./fair-request.js";

const CHANGELOG = /(^|\/)(change(log|s)|history|news|release[-_]?notes)(\.\w+$|$|\.d\/|\/)|^\.changeset\//i;
/** Headings, their underlines and front matter. */
const STRUCTURE = /^\s*(#|[-=~^]{3,}\s*$|(version|unreleased|released)\b|v?\d+\.\d+|["'].*: (major|minor|patch)$)/i;
/** Pointers to issues, unless they are the last words of a sentence. */
const REFERENCE = /(\{(issue|pr|user)\}|:(issue|pr|user):)`[^`]*`(?!\.)|\(?\[#\d+\]\(\S+?\)\)?|\(#\d+\)/g;
const ROLE = /(\{\w+\}|:\w+:)(?=`)/g;
/** More than this is a whole release's notes. */
const MAX_ENTRY_CHARACTERS = 1500;
const UPKEEP = /^(refactor|perf|style|chore|tests?|ci|docs?|build|clean ?up|simplify|lint|merge|bump|upgrade)\b/i;

function changelogEntry({ prose }: CommitText): string {
  const entry = prose
    .filter(({ after }) => CHANGELOG.test(after.path))
    .flatMap(({ added }) => added.flatMap(({ text }) => text.split("\n")))
    .filter((line) => !STRUCTURE.test(line))
    .map((line) => line.replace(REFERENCE, "").replace(ROLE, "").trimEnd())
    .filter((line) => /\w/.test(line))
    .join("\n");
  return entry.length <= MAX_ENTRY_CHARACTERS ? entry : "";
}

/** The request in the author's words: the commit's message, and what it adds to the changelog. */
export function authorsRequest(message: string, commit: CommitText, needs: Needs): string | Drop {
  const request = withoutTrailers(message);
  const entry = changelogEntry(commit);
  if (entry) return `${request}\n\nThe changelog will say:\n\n${entry}`;
  if (UPKEEP.test(request) && !request.includes("\n") && needs.definitions.length === 0) {
    return { reason: "unfair", detail: "Its message announces no change of behaviour. --model can write the request." };
  }
  return request;
}
