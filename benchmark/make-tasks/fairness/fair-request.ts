import { clip } from "../../../lib/text/clip.js";
import { listed } from "../../../lib/text/wording.js";
import type { Drop } from "../screen.js";
import type { CommitText } from "./commit-text.js";
import { quotedFix } from "./give-away.js";
import {
  editedAndCalled,
  type NeededDefinition,
  neededDefinitions,
  neededErrors,
  neededFields,
  neededFiles,
} from "./needed-names.js";
import { type ChangedExpectation, changedExpectations, type NeededText, neededTexts } from "./needed-texts.js";
import { hasPhrase, oneLine } from "./source-text.js";

/** What the hidden tests need that the parent's code does not give. */
export interface Needs {
  /** Private names that the change adds or whose code it edits. A right solution may arrange those otherwise. */
  internals: string[];
  definitions: NeededDefinition[];
  fields: string[];
  errors: string[];
  files: string[];
  texts: NeededText[];
  expectations: ChangedExpectation[];
}

/** With more than these, the instruction would be a copy of the tests or of the change. */
const MAX_DETAILS = 12;
const MAX_TEXT_CHARACTERS = 400;
const MAX_DOC_CHARACTERS = 2000;
const MAX_SIGNATURE_CHARACTERS = 400;
const PRIVATE = /^_(?!_\w+__$)/;

const unfair = (detail: string): Drop => ({ reason: "unfair", detail });

function inCode(text: string): string {
  const fence = "`".repeat(Math.max(0, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return fence.length > 1 ? `${fence} ${text} ${fence}` : fence + text + fence;
}

export function findNeeds(commit: CommitText): Needs {
  const definitions = neededDefinitions(commit);
  const defined = definitions.flatMap(({ name, parameters }) => [name, ...parameters]);
  const fields = neededFields(commit).filter((name) => !defined.includes(name));
  const touched = new Set([...definitions.map(({ name }) => name), ...fields, ...editedAndCalled(commit)]);
  return {
    internals: [...touched].filter((name) => PRIVATE.test(name)),
    definitions,
    fields,
    errors: neededErrors(commit).filter((name) => !defined.includes(name)),
    files: neededFiles(commit).filter((file) => !definitions.some(({ path }) => path === file)),
    texts: neededTexts(commit).filter(({ text }) => !defined.includes(text)),
    expectations: changedExpectations(commit),
  };
}

/** Why no instruction can be fair, or null. */
export function whyNeverFair({ internals, definitions, fields, texts, expectations }: Needs): Drop | null {
  if (internals.length > 0) return unfair(`Its tests depend on private parts of its change: ${listed(internals)}.`);
  const long = texts.find(({ text }) => text.length > MAX_TEXT_CHARACTERS);
  if (long) return unfair(`Its tests match a long text of its change, at "${long.phrases[0]}".`);
  const details = definitions.length + fields.length + texts.length + expectations.length;
  return details > MAX_DETAILS ? unfair(`Its tests need ${details} names and values that the parent lacks.`) : null;
}

function describeDefinition({ name, owner, path, signature, doc, newParameters }: NeededDefinition): string {
  const place = `${owner ? `${inCode(owner)} of ` : ""}${inCode(path)}`;
  const isShort = signature.length <= MAX_SIGNATURE_CHARACTERS;
  const head = newParameters
    ? `${inCode(isShort ? signature : name)}, in ${place}, now takes ${listed(newParameters.map(inCode), Infinity)}.`
    : `${inCode(signature)}, in ${place}.`;
  // Of a definition that exists, only the passages on its new parameters are news.
  const passages = doc.split(/\n(?=\n|[:@]param\b)/);
  const news = newParameters ? passages.filter((one) => newParameters.some((word) => hasPhrase(one, word))) : passages;
  const told = clip(news.join("\n").trim(), MAX_DOC_CHARACTERS);
  return told ? `${head}\n${told.replace(/^/gm, "  > ").replace(/ +$/gm, "")}` : head;
}

/** One item of a list for each need that the request does not meet. */
function missingDetails(request: string, needs: Needs): string[] {
  const said = oneLine(request);
  const isMissing = (phrase: string): boolean => !hasPhrase(said, phrase);
  const lacksDefinition = ({ name, parameters, newParameters }: NeededDefinition): boolean =>
    (newParameters ?? [name, ...parameters.filter((one) => one !== "self")]).some(isMissing);
  const names = (label: string, all: string[]): string[] => {
    const missing = all.filter(isMissing).map(inCode);
    return missing.length > 0 ? [`${label}: ${missing.join(", ")}.`] : [];
  };
  const isUnplaced = ({ path }: NeededDefinition): boolean => isMissing(path);
  return [
    ...needs.definitions
      .filter((one) => lacksDefinition(one) || (!one.newParameters && isUnplaced(one)))
      .map(describeDefinition),
    ...names("New files", needs.files),
    ...names("Options or fields", needs.fields),
    ...names("Errors or warnings", needs.errors),
    ...needs.texts
      .filter(({ phrases }) => phrases.some(isMissing))
      .map(({ text }) => `The exact text ${inCode(oneLine(text))}.`),
    ...needs.expectations.map(
      ({ path, was, now }) => `In ${inCode(path)}, ${inCode(was)} ${now ? `becomes ${inCode(now)}` : "is removed"}.`,
    ),
  ];
}

/** The request, followed by what the hidden tests need and it does not say. It is refused if it quotes the fix. */
export function fairRequest(request: string, commit: CommitText, needs: Needs): string | Drop {
  const quoted = quotedFix(commit, request);
  if (quoted) return unfair(`The request gives the fix away: ${quoted}`);
  const details = [...new Set(missingDetails(request, needs))].map((detail) => `- ${detail}`);
  return details.length > 0
    ? `${request}\n\nThe hidden tests rely on these details:\n\n${details.join("\n")}`
    : request;
}
