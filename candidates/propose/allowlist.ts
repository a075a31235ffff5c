import { type AgentConfig, invocationOf } from "../../harness/cli-agents/agent-config.js";
import { componentName } from "../../harness/config/harness-file.js";
import { SHIPPED_MIDDLEWARE } from "../../harness/config/shipped-components.js";
import { type Changes, type Entry, splitComponent, textsIn } from "../edit/entries.js";

const NAMED_GROUPS = ["skills", "tools", "middleware", "hooks"];
/** Both name a file on the host. A proposer gives contents, and the paths follow from the component's name. */
const HOST_KEYS = ["module", "script"];
const GRADER =
  /(?<![\w.*})/-])\/(?:tests|solution|logs\/verifier)(?![\w-])|\b(?:TESTS|SOLUTION|VERIFIER)_DIR\b|\breward\.(?:txt|json)\b/;

/** A tool's arguments are checked in the controller, which a crafted regular expression would hang. */
function holdsRegex(schema: unknown): boolean {
  if (schema === null || typeof schema !== "object") return false;
  return Object.entries(schema).some(
    ([key, value]) =>
      key === "patternProperties" || (key === "pattern" && typeof value === "string") || holdsRegex(value),
  );
}

function refusalOfOne(
  component: string,
  value: Changes[string],
  present: Entry | undefined,
  agent: AgentConfig | undefined,
): string | null {
  const [group, name] = splitComponent(component);
  if (agent && group !== "skills") {
    if (group !== "instructions") return "only a CLI's instruction files and skills may change";
    // Any other path would let a proposer write the task's own files.
    const defaultFile = invocationOf(agent).instructionFile;
    if (present === undefined && name !== defaultFile)
      return `the only instruction file that may be added is ${defaultFile}`;
  } else if (component !== "prompt" && component !== "memory") {
    if (!NAMED_GROUPS.includes(group)) return "only prompt, memory, skills, tools, middleware and hooks may change";
    if (!componentName.safeParse(name).success) return "a name holds only letters, digits, _ and -, and is no path";
  }
  if (typeof present === "object" && "module" in present) return "it is the user's own module";
  if (typeof value === "object") {
    const key = HOST_KEYS.find((one) => one in value);
    if (key) return `"${key}" names a file on the host`;
    if (holdsRegex(value.parameters)) return "a regular expression in its parameters would run on the host";
  }
  if (group === "middleware" && !SHIPPED_MIDDLEWARE.has(name)) return "new middleware would run on the host";
  const known = new Set(textsIn(present).flatMap((text) => text.split("\n")));
  const added = textsIn(value).flatMap((text) => text.split("\n").filter((line) => !known.has(line)));
  const reach = GRADER.exec(added.join("\n"));
  return reach && `it reaches for the grader (${reach[0]})`;
}

/** Why a proposer may not make these changes to a harness with these entries, or null. */
export function refusalOf(changes: Changes, entries: ReadonlyMap<string, Entry>, agent?: AgentConfig): string | null {
  for (const [component, value] of Object.entries(changes)) {
    const refusal = refusalOfOne(component, value, entries.get(component), agent);
    if (refusal) return `${JSON.stringify(component.slice(0, 80))}: ${refusal}`;
  }
  return null;
}
