import type { HarnessContent } from "../config/harness.js";
import type { EventBody } from "../loop/events.js";
import { parseSkill } from "../tools/skills.js";
import { completeSkill } from "./workspace-files.js";

/** Follows a harness's texts to the model. */
export interface Delivery {
  /** For the gateway to watch for. */
  expected: Record<string, string>;
  /** A check for each component, and the instruction files if nothing of any of them arrived. */
  judge(unseen: readonly string[]): { checks: EventBody[]; lost: string[] };
}

const MAX_LINES = 40;
/** A shorter line, such as a heading, could be in the CLI's own prompt by chance. */
const TELLING_LINE = 16;
const DESCRIPTION_START = 60;

/** Lines from start to end that a CLI passes on unchanged. It may drop comments and front matter, and expand `@path`. */
function telltales(text: string): string[] {
  const lines = text
    .replace(/^---\n.*?\n---\n/s, "")
    .split(/<!--.*?-->|\n/s)
    .map((line) => line.trim())
    .filter((line) => /[\p{L}\p{N}]/u.test(line) && !/(^|\s)@\S/.test(line));
  const telling = lines.filter(({ length }) => length >= TELLING_LINE);
  const usable = telling.length > 0 ? telling : lines;
  const stride = Math.ceil(usable.length / MAX_LINES);
  return usable.filter((_, at) => (usable.length - 1 - at) % stride === 0);
}

/** Either shows that a skill was listed. A description may be cut or escaped for XML, and Codex can give the path alone. */
function listing(name: string, text: string): string[] {
  if (/^disable-model-invocation: *true/m.test(text)) return [];
  const start = String(parseSkill(name, completeSkill(name, text)).description).slice(0, DESCRIPTION_START);
  const [longest] = start.split(/[<>&"'\\]/).sort((a, b) => b.length - a.length);
  return [`${name}/SKILL.md`, longest || name];
}

/** The files that a CLI is to read at its start. Those further down it reads only if its work takes it there. */
export function topInstructions({ instructions = {} }: HarnessContent, usual: string): string[] {
  return Object.keys(instructions)
    .filter((path) => path === usual || !path.includes("/"))
    .sort();
}

export function deliveryOf(content: HarnessContent, usual: string): Delivery {
  const watched = [
    ...topInstructions(content, usual).map((path) => ({
      component: `instructions.${path}`,
      texts: telltales(content.instructions?.[path] ?? ""),
    })),
    ...Object.entries(content.skills).map(([name, text]) => ({
      component: `skills.${name}`,
      texts: listing(name, text),
    })),
  ].filter(({ texts }) => texts.length > 0);
  const keyOf = (component: string, at: number): string => `${at} ${component}`;
  return {
    expected: Object.fromEntries(
      watched.flatMap(({ component, texts }) => texts.map((text, at) => [keyOf(component, at), text])),
    ),
    judge(unseen) {
      const fates = watched.map(({ component, texts }) => {
        const seen = texts.filter((_, at) => !unseen.includes(keyOf(component, at))).length;
        return { component, seen, passed: seen >= (component.startsWith("skills.") ? 1 : texts.length) };
      });
      const files = fates.filter(({ component }) => component.startsWith("instructions."));
      return {
        checks: fates.map(({ component, seen, passed }) => {
          const fate = passed
            ? "reached the model"
            : seen > 0
              ? "reached the model only in part"
              : "was not seen to reach the model";
          return { kind: "check", name: component, passed, output: `${component} ${fate}.`, durationMs: 0 };
        }),
        lost: files.every(({ seen }) => seen === 0) ? files.map(({ component }) => component) : [],
      };
    },
  };
}

export function isUndelivered(event: EventBody): event is EventBody & { kind: "check" } {
  return event.kind === "check" && !event.passed && /^(instructions|skills)\./.test(event.name);
}
