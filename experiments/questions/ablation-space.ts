import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { splitComponent } from "../../candidates/edit/entries.js";
import { invocationOf } from "../../harness/cli-agents/agent-config.js";
import { differingComponents, type HarnessContent, mixContent } from "../../harness/config/harness.js";
import { InputError } from "../../lib/errors.js";
import { heldText, readText } from "../../lib/input/input-files.js";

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

function textsOf({ prompt, memory, skills, instructions = {} }: HarnessContent): Map<string, string> {
  const named = Object.entries({ instructions, skills }).flatMap(([group, texts]) =>
    Object.entries(texts).map(([name, text]): [string, string] => [`${group}.${name}`, text]),
  );
  return new Map([["prompt", prompt ?? ""], ["memory", memory ?? ""], ...named]);
}

function withText(content: HarnessContent, component: string, text: string): HarnessContent {
  const [group, name] = splitComponent(component);
  if (group !== "skills" && group !== "instructions") return { ...content, [component]: text };
  const { [name]: _, ...others } = content[group] ?? {};
  return { ...content, [group]: text ? { ...others, [name]: text } : others };
}

/**
 * Like `componentSpace`, with one text split at its headings. The file is one of the treatment's texts; any other is
 * added to it as its memory, or its CLI's instruction file. If both have the same text, it is built up from nothing.
 */
export async function sectionSpace(
  control: HarnessContent,
  treatment: HarnessContent,
  file: string,
  treatmentFolder: string,
): Promise<AblationSpace> {
  const path = [join(treatmentFolder, file), file].find((place) => existsSync(place)) ?? file;
  const text =
    (existsSync(path) ? undefined : treatment.instructions?.[file]) ?? heldText(readText(path, { mayBePipe: true }));
  const fallbackComponent = treatment.agent
    ? `instructions.${invocationOf(treatment.agent).instructionFile}`
    : "memory";
  const own = [...textsOf(treatment)].find(([, used]) => used === text)?.[0];
  if (!own && textsOf(treatment).get(fallbackComponent)) {
    throw new InputError(
      `${path} is not the treatment's prompt, memory, instruction file or skill. Name one of those files with --sections.`,
    );
  }
  const textComponent = own ?? fallbackComponent;
  const before = textsOf(control).get(textComponent) ?? "";
  // The markdown parser is slow to load, and only --sections needs it.
  const { sectioned } = await import("./sections.js");
  const sections = sectioned(before === text ? "" : before, text);
  if (!/^ {0,3}(#{1,6}[ \t]|={3,}|-{3,})/m.test(text)) {
    throw new InputError(
      `${path} has no markdown headings, so it has no sections. Add headings, or leave --sections out.`,
    );
  }
  const nameOf = (title: string): string => `${basename(path)}#${title}`;
  const others = differingComponents(control, treatment).filter((component) => component !== textComponent);
  return {
    components: [...sections.differing.map(nameOf), ...others],
    contentOf(subset) {
      const mixed = mixContent(
        control,
        treatment,
        others.filter((component) => subset.includes(component)),
      );
      // A skill's own files come with it.
      const skill = own?.startsWith("skills.") && subset.some((component) => !others.includes(component));
      return withText(
        skill ? mixContent(mixed, treatment, [textComponent]) : mixed,
        textComponent,
        sections.mix(sections.differing.filter((title) => subset.includes(nameOf(title)))),
      );
    },
  };
}
