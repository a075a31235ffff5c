export interface Criterion {
  /** Issued by us, never by a model. */
  id: string;
  text: string;
}

/** A command that the harness itself runs, and that must end. */
export interface Validation {
  command: string;
  exitCode: number;
  timeoutSeconds: number | null;
}

/** One piece of work. It is frozen once taken: only a person's note makes a new revision. */
export interface Item {
  id: string;
  revision: number;
  title: string;
  objective: string;
  scope: string[];
  criteria: Criterion[];
  validation: Validation[];
  dependsOn: string[];
  /** `study` need change no file. `final` stands for the whole run, and is checked before anyone works on it. */
  kind: "change" | "study" | "final";
  /** Whether it shows on a page. Null where the agenda cannot tell. */
  visual: boolean | null;
}

export function makeItem(given: Pick<Item, "id" | "title" | "objective"> & Partial<Item>): Item {
  const lists = { scope: [], criteria: [], validation: [], dependsOn: [] };
  return { revision: 1, ...lists, kind: "change", visual: null, ...given };
}

export function criteriaOf(item: string, texts: readonly string[]): Criterion[] {
  return texts.map((text, index) => ({ id: `${item}.${index + 1}`, text }));
}

function titled(title: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [`${title}:\n${lines.map((line) => `- ${line}`).join("\n")}`] : [];
}

/** The item as every role is shown it. */
export function describeItem(item: Item): string {
  return [
    `${item.id} (revision ${item.revision}): ${item.title}`,
    ...(item.objective === item.title ? [] : [item.objective]),
    ...titled("Scope", item.scope),
    ...titled(
      "Criteria",
      item.criteria.map(({ id, text }) => `${id}: ${text}`),
    ),
    ...titled(
      "Validation, which the harness will run itself",
      item.validation.map(({ command, exitCode }) => `\`${command}\` exits with ${exitCode}`),
    ),
  ].join("\n\n");
}
