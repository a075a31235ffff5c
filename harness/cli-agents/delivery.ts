import type { HarnessContent } from "../config/harness.js";
import type { EventBody } from "../loop/events.js";
import { parseSkill } from "../tools/skills.js";
import { completeSkill } from "./workspace-files.js";

/** Checks that a harness's instruction files and skills reached the model. */
export interface Delivery {
  /** The texts that the gateway should look for in requests. */
  expected: Record<string, string>;
  /** Returns a check event for each component. `lost` lists the instruction files if no part of any of them arrived. */
  judge(unseen: readonly string[]): { checks: EventBody[]; lost: string[] };
}

const MAX_LINES = 40;
/** A shorter line, such as a heading, could be in the CLI's own prompt by chance. */
const MIN_DISTINCTIVE_LENGTH = 16;
const DESCRIPTION_START = 60;

/** Samples lines that a CLI should pass on unchanged. A CLI may drop comments and front matter, and expand `@path`. */
function sampleLines(text: string): string[] {
  const lines = text
    .replace(/^---\n.*?\n---\n/s, "")
    .split(/<!--.*?-->|\n/s)
    .map((line) => line.trim())
    .filter((line) => /[\p{L}\p{N}]/u.test(line) && !/(^|\s)@\S/.test(line));
  const distinctive = lines.filter(({ length }) => length >= MIN_DISTINCTIVE_LENGTH);
  const usable = distinctive.length > 0 ? distinctive : lines;
  const stride = Math.ceil(usable.length / MAX_LINES);
  return usable.filter((_, at) => (usable.length - 1 - at) % stride === 0);
}

/**
 * Returns two texts, either of which shows that a skill was listed to the model. A description may be truncated or
 * escaped for XML, and Codex may give only the path.
 */
function skillMarkers(name: string, text: string): string[] {
  if (/^disable-model-invocation: *true/m.test(text)) return [];
  const start = String(parseSkill(name, completeSkill(name, text)).description).slice(0, DESCRIPTION_START);
  const [longest] = start.split(/[<>&"'\\]/).sort((a, b) => b.length - a.length);
  return [`${name}/SKILL.md`, longest || name];
}

/** The instruction files that a CLI reads at startup. It reads those in subfolders only if it works there. */
export function topInstructions({ instructions = {} }: HarnessContent, defaultFile: string): string[] {
  return Object.keys(instructions)
    .filter((path) => path === defaultFile || !path.includes("/"))
    .sort();
}

export function deliveryOf(content: HarnessContent, defaultFile: string): Delivery {
  const watched = [
    ...topInstructions(content, defaultFile).map((path) => ({
      component: `instructions.${path}`,
      texts: sampleLines(content.instructions?.[path] ?? ""),
    })),
    ...Object.entries(content.skills).map(([name, text]) => ({
      component: `skills.${name}`,
      texts: skillMarkers(name, text),
    })),
  ].filter(({ texts }) => texts.length > 0);
  const keyOf = (component: string, at: number): string => `${at} ${component}`;
  return {
    expected: Object.fromEntries(
      watched.flatMap(({ component, texts }) => texts.map((text, at) => [keyOf(component, at), text])),
    ),
    judge(unseen) {
      const results = watched.map(({ component, texts }) => {
        const seen = texts.filter((_, at) => !unseen.includes(keyOf(component, at))).length;
        return { component, seen, passed: seen >= (component.startsWith("skills.") ? 1 : texts.length) };
      });
      const files = results.filter(({ component }) => component.startsWith("instructions."));
      return {
        checks: results.map(({ component, seen, passed }) => {
          const shortfall = seen > 0 ? "reached the model only in part" : "was not seen to reach the model";
          const summary = passed ? "reached the model" : shortfall;
          return { kind: "check", name: component, passed, output: `${component} ${summary}.`, durationMs: 0 };
        }),
        lost: files.every(({ seen }) => seen === 0) ? files.map(({ component }) => component) : [],
      };
    },
  };
}

export function isUndelivered(event: EventBody): event is EventBody & { kind: "check" } {
  return event.kind === "check" && !event.passed && /^(instructions|skills|mcp)\./.test(event.name);
}
