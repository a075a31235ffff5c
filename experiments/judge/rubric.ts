import { parse } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { folded } from "../../analysis/metric.js";
import { InputError } from "../../lib/errors.js";
import { readText } from "../../lib/input/input-files.js";
import { whole } from "../../lib/text/wording.js";
import { headingsOf } from "../questions/sections.js";

export interface Rubric {
  text: string;
  /** The names of what it scores, such as `scope`. */
  criteria: string[];
}

const MAX_CHARACTERS = 50_000;
const MAX_CRITERIA = 20;

/** A heading as a name that needs no quotes in a shell: "2. Scope of change:" is `scope-of-change`. */
function criterionName(title: string): string {
  const words = title.replace(/^\d+[.)]\s+/, "").match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return words.join("-").toLowerCase().normalize();
}

/** The headings of the highest level, apart from a lone title above the others. */
function criterionTitles(text: string): string[] {
  const all = headingsOf(text);
  const [first, ...rest] = all;
  const hasTitle = first && rest.length > 0 && rest.every(({ depth }) => depth > first.depth);
  const headings = hasTitle ? rest : all;
  const top = Math.min(...headings.map(({ depth }) => depth));
  return headings.filter(({ depth }) => depth === top).map(({ title }) => title);
}

/** Reads a Markdown rubric, in which each heading is a criterion. A text with none is one criterion, named as its file. */
export function readRubric(path: string): Rubric {
  // What an editor or a paste adds unseen must not hide a heading, or make another judge whose scores are bought again.
  const lines = stripVTControlCharacters(readText(path))
    .normalize()
    .replace(/\p{Zs}/gu, " ")
    .split("\n");
  const text = lines
    .map((line) => line.trimEnd())
    .join("\n")
    .trim();
  const refuse = (why: string): never => {
    throw new InputError(`The rubric ${path} ${why}`);
  };
  if (text === "") refuse('is empty. Write a heading for each criterion, such as "## Scope", and say what is good.');
  if (text.length > MAX_CHARACTERS) refuse(`has over ${whole(MAX_CHARACTERS)} characters. Shorten it.`);
  const headings = criterionTitles(text);
  const titles = headings.length > 0 ? headings : [parse(path).name];
  if (titles.length > MAX_CRITERIA)
    refuse(`has ${titles.length} criteria, and the limit is ${MAX_CRITERIA}. Split it.`);
  const criteria = titles.map(criterionName);
  for (const [at, name] of criteria.entries()) {
    if (name === "") refuse(`has a criterion, "${titles[at]}", with no letter or digit to name its metric. Rename it.`);
    if (criteria.findIndex((other) => folded(other) === folded(name)) < at)
      refuse(`has two criteria named "${name}". Rename one.`);
  }
  return { text, criteria };
}
