import type { FileEntry } from "../../lib/files/tree.js";
import { quoteIfNeeded } from "../../lib/text/shell-quote.js";
import type { PathPattern } from "./paths.js";
import type { ProjectCommands } from "./suggest/project.js";
import { commandsForFiles } from "./suggest/suggest-commands.js";

/** What all tasks of one call share. */
export interface TaskDesign {
  given: Partial<ProjectCommands>;
  /** What the newest commit's files suggest. It is null only if a test command is given. */
  suggested: ProjectCommands | null;
  /** Whether the suggested set-up and install step are used, and whether the suggested image is. */
  suggestsSetup: boolean;
  suggestsImage: boolean;
  /** The names of the variables that the set-up gets. */
  secrets: readonly string[];
  tests: PathPattern;
  dependencies: PathPattern;
  timeoutSeconds: number;
}

/** The commands for a commit with these files. Each commit has its own, since projects change their tools over time. */
export function commandsFor(design: TaskDesign, files: readonly FileEntry[]): ProjectCommands {
  const { given } = design;
  if (given.testCommand) return { ...given, testCommand: given.testCommand };
  const suggested = commandsForFiles(files) ?? design.suggested;
  if (!suggested) throw new Error("There is neither a given nor a suggested test command.");
  const { setup, install } = design.suggestsSetup ? suggested : given;
  const image = given.image ?? (design.suggestsImage ? suggested.image : undefined);
  return { testCommand: suggested.testCommand, setup, install, image };
}

export function asFlags({ image, setup, install, testCommand }: ProjectCommands): string[] {
  const flags = { "--image": image, "--setup": setup, "--install": install, "--test-command": testCommand };
  return Object.entries(flags)
    .filter(([, value]) => value !== undefined)
    .map(([flag, value = ""]) => `${flag} ${quoteIfNeeded(value)}`);
}

/** What to try when no test can run. */
export function dependencyAdvice({ given, suggested, suggestsSetup }: TaskDesign): string {
  if (suggestsSetup || given.setup || given.install) {
    return "--setup sees only the dependency files, so install the project itself with --install. The tests have no network.";
  }
  const cause = "The sandbox has no network, and only committed files.";
  if (!suggested?.setup && !suggested?.install)
    return `${cause} Install dependencies with --setup, or name an --image.`;
  return `${cause} With Docker, the repository's files suggest:\n  ${asFlags(suggested).join("\n  ")}`;
}
