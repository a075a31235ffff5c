import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { InputError } from "../../harness/errors.js";
import { differingComponents, type HarnessContent, mixContent } from "../../harness/harness.js";
import { readText } from "../../harness/input-files.js";
import { sectioned } from "./sections.js";

/** The harnesses between two: any subset of the components can be taken from the treatment. */
export interface AblationSpace {
  components: string[];
  contentOf(subset: readonly string[]): HarnessContent;
}

export function componentSpace(control: HarnessContent, treatment: HarnessContent): AblationSpace {
  return {
    components: differingComponents(control, treatment),
    contentOf: (subset) => mixContent(control, treatment, subset),
  };
}

function textsOf({ prompt, memory, skills }: HarnessContent): Map<string, string> {
  const named = Object.entries(skills).map(([name, text]): [string, string] => [`skills.${name}`, text]);
  return new Map([["prompt", prompt ?? ""], ["memory", memory ?? ""], ...named]);
}

function withText(content: HarnessContent, component: string, text: string): HarnessContent {
  if (!component.startsWith("skills.")) return { ...content, [component]: text };
  const { [component.slice("skills.".length)]: _, ...others } = content.skills;
  return { ...content, skills: text ? { ...others, [component.slice("skills.".length)]: text } : others };
}

/**
 * Like `componentSpace`, with one text split at its headings. The file is the treatment's prompt, memory or a skill;
 * any other is added to the treatment as its memory. If both harnesses have the same text, it is built up from nothing.
 */
export function sectionSpace(
  control: HarnessContent,
  treatment: HarnessContent,
  file: string,
  treatmentFolder: string,
): AblationSpace {
  const path = [join(treatmentFolder, file), file].find((place) => existsSync(place)) ?? file;
  // A harness holds its texts trimmed, and this one has to be recognised among them.
  const text = readText(path).trim();
  const own = [...textsOf(treatment)].find(([, used]) => used === text)?.[0];
  if (!own && treatment.memory) {
    throw new InputError(
      `${path} is not the treatment's prompt, memory or skill. Name one of those files with --sections.`,
    );
  }
  const holder = own ?? "memory";
  const before = textsOf(control).get(holder) ?? "";
  const sections = sectioned(before === text ? "" : before, text);
  if (!/^ {0,3}(#{1,6}[ \t]|={3,}|-{3,})/m.test(text)) {
    throw new InputError(
      `${path} has no markdown headings, so it has no sections. Add headings, or leave --sections out.`,
    );
  }
  const nameOf = (title: string): string => `${basename(path)}#${title}`;
  const others = differingComponents(control, treatment).filter((component) => component !== holder);
  return {
    components: [...sections.differing.map(nameOf), ...others],
    contentOf(subset) {
      const mixed = mixContent(
        control,
        treatment,
        others.filter((component) => subset.includes(component)),
      );
      return withText(
        mixed,
        holder,
        sections.mix(sections.differing.filter((title) => subset.includes(nameOf(title)))),
      );
    },
  };
}
