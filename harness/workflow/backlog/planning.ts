import { appendBlock, BULLET, headingsOf, insertLines, type Line, linesOf, quoted, wordsOf } from "./markdown.js";

const VERIFY = /^(how to )?verif(y|ication)( commands?)?$/;
const SKILLS = /^((required|project|agent) )?skills?( (to use|used|needed))?$/;
const DECISIONS = /^decisions?( (log|made))?$/;
const NOTHING = /^(none( yet)?|n\/?a|tbd|todo|-)?\.?$/i;

function sectionOf(lines: readonly Line[], name: RegExp): { line: number; body: number; end: number } | undefined {
  const isName = (label: string): boolean =>
    !/:[\s*_]*[^\s*_]|`/.test(label) && [VERIFY, SKILLS, DECISIONS].some((one) => one.test(wordsOf(label)));
  return headingsOf(lines, isName).find(({ title }) => name.test(wordsOf(title)));
}

/** A setting is a section of that name, or a line such as "Verify: `npm test`". */
function settingOf(planning: string, name: RegExp): { inline: string[]; body: Line[] } {
  const lines = linesOf(planning);
  const inline = lines.flatMap(({ shown, kind }) => {
    const [, label = "", value = ""] = /^([^:>`]{1,40}):[*_]*\s+(\S.*)/.exec(shown) ?? [];
    return kind === "text" && name.test(wordsOf(label)) ? [value.trim()] : [];
  });
  const section = sectionOf(lines, name);
  return { inline, body: section ? lines.slice(section.body, section.end) : [] };
}

/** Joins lines into one command that fails if any line fails. */
function asOneCommand(lines: readonly string[]): string | null {
  const commands = lines
    .map((line) => line.replace(/^\s*\$ /, "").trimEnd())
    .filter((line) => !NOTHING.test(line.trim()) && !/^\s*#/.test(line));
  if (commands.length <= 1) return commands[0]?.trim() ?? null;
  const isPlain = (line: string): boolean =>
    !/[;#]|\|\||<<|[\\|&{(]$|^\s*(if|for|while|until|case)\b/.test(line) && line.split(/["']/).length % 2 === 1;
  return commands.every(isPlain) ? commands.map((line) => line.trim()).join(" && ") : `set -e\n${commands.join("\n")}`;
}

const spanOf = (text: string): string | undefined => /`([^`]+)`/.exec(text)?.[1];

export function verifyCommandOf(planning: string): string | null {
  const { inline, body } = settingOf(planning, VERIFY);
  const opening = body.findIndex(({ kind }) => kind === "fence");
  const closing = body.findIndex(({ kind }, at) => at > opening && kind === "fence");
  const fenced = opening < 0 ? [] : body.slice(opening + 1, closing < 0 ? undefined : closing);
  const prose = body.filter(({ kind }) => kind === "text").map(({ shown }) => shown.trim());
  const bare = prose.map((line) => line.replace(BULLET, ""));
  const spans = bare.flatMap((line) => spanOf(line) ?? []);
  const listed = bare.flatMap((line) => (line.startsWith("`") && spanOf(line)) || []);
  // Tell commands from prose. Prose starts with a capital, and a command does so only in a variable assignment.
  const isCommand = (line: string): boolean => /^([a-z./$]|[A-Z_]+=)/.test(line) && !/(\w\.|:)$/.test(line);
  return (
    asOneCommand(fenced.map(({ raw }) => raw)) ??
    asOneCommand(listed.length > 0 ? listed : spans.slice(0, 1)) ??
    asOneCommand(bare.filter(isCommand)) ??
    asOneCommand(inline.slice(0, 1).flatMap((value) => spanOf(value) ?? (isCommand(value) ? value : [])))
  );
}

/** Names or paths, as listed. What follows one after a colon or a dash is a remark. */
export function skillsListed(planning: string): string[] {
  const { inline, body } = settingOf(planning, SKILLS);
  const rows = body.flatMap(({ shown, kind }) => {
    const isList = kind === "code" || BULLET.test(shown) || /^\s*[\w`./~-]*[\w`](\s*,\s*[\w`./~-]+)*\s*$/.test(shown);
    return kind !== "fence" && isList ? [shown.replace(BULLET, "").replace(/^\[[ xX]?\]\s+/, "")] : [];
  });
  const names = [...rows, ...inline].flatMap((row) => {
    const linked = row.replace(/\[([^[\]]*)\]\(([^)]{0,2000})\)/g, (_, name, target) =>
      /^\w+:/.test(target) ? name : target,
    );
    return (linked.split(/:\s|\s[-–—#(]/)[0] ?? "").split(",").map((name) => name.replace(/[`*"]/g, "").trim());
  });
  return [...new Set(names.filter((name) => !NOTHING.test(name)))];
}

/** The folder under docs/skills that a listed skill is copied to. */
export function skillName(listed: string): string {
  const last = listed
    .replace(/(\/SKILL)?\.md$|(?<!\/)\/+$/i, "")
    .split("/")
    .at(-1);
  return (
    (last ?? "")
      .toLowerCase()
      .match(/[\p{L}\p{N}_]+/gu)
      ?.join("-") ?? "skill"
  );
}

/** Splits off the Decisions section, so that the latest decision reaches the worker however long the file is. */
export function splitDecisions(planning: string): { plan: string; decisions: string } {
  const lines = linesOf(planning);
  const section = sectionOf(lines, DECISIONS);
  if (!section) return { plan: planning, decisions: "" };
  const [start, body, end] = [section.line, section.body, section.end].map((at) => lines[at]?.start ?? planning.length);
  return { plan: planning.slice(0, start) + planning.slice(end), decisions: planning.slice(body, end) };
}

/** Drops the skills' names, since the worker is shown the skills, and a Verify section that is still blank. */
export function withoutSettings(planning: string): string {
  const lines = linesOf(planning);
  const verify = sectionOf(lines, VERIFY);
  const skills = sectionOf(lines, SKILLS);
  const names = new Set(skillsListed(planning));
  const isBlank = ({ shown, kind }: Line): boolean => kind === "fence" || shown.trim() === "";
  const verifyBody = verify ? lines.slice(verify.body, verify.end) : [];
  const listed = skills ? lines.slice(skills.body, skills.end) : [];
  const dropped = new Set([
    ...(verifyBody.every(isBlank) ? verifyBody : []),
    ...listed.filter(({ shown }) => names.has(shown.replace(BULLET, "").trim())),
  ]);
  return lines
    .filter((line) => !dropped.has(line))
    .map(({ shown }) => shown)
    .join("\n");
}

/** Adds it at the end of Decisions, unless the mark shows that it is there. */
export function addDecision(planning: string, mark: string, question: string, answer: string): string {
  if (planning.includes(mark)) return planning;
  const decision = `- Asked: ${mark}\n${quoted(question, "  ")}\n\n  Decided:\n${quoted(answer, "  ")}`;
  const lines = linesOf(planning);
  const section = sectionOf(lines, DECISIONS);
  if (!section) return appendBlock(planning, `## Decisions\n\n${decision}`);
  const last = lines.slice(section.line, section.end).findLast(({ raw }) => raw.trim() !== "") as Line;
  return insertLines(planning, last.end, `\n${decision}`);
}
