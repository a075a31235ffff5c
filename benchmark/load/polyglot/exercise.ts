import { existsSync } from "node:fs";
import { basename, extname, join, posix } from "node:path";
import { z } from "zod";
import { InputError } from "../../../lib/errors.js";
import type { FileEntry } from "../../../lib/files/tree.js";
import { hashJson } from "../../../lib/hash.js";
import { parseInput, readJson, readText } from "../../../lib/input/input-files.js";
import { fillPrompt } from "../../../lib/package-files.js";
import type { SkippedTask, Task } from "../../task.js";
import { hashTree, readTree } from "../file-tree.js";
import { textFile, under } from "../git-tree.js";
import { countWritten, graderScript, SOLUTION_SCRIPT } from "./grader.js";
import { LANGUAGES, type Language, type Toolchain } from "./languages.js";

export interface ExerciseTask extends Task {
  toolchains: Toolchain[];
}

const path = z.string().transform((text) => posix.normalize(text.trim().replaceAll("\\", "/")));
const configSchema = z.object({
  files: z.object({
    solution: z.array(path).min(1),
    test: z.array(path).min(1),
    example: z.array(path).default([]),
    exemplar: z.array(path).default([]),
  }),
});

export interface Exercise {
  /** LANGUAGE-SLUG, since the languages share their slugs. */
  name: string;
  directory: string;
  language: Language | undefined;
  listed: z.output<typeof configSchema>["files"];
}

const CONFIG = ".meta/config.json";
const DOCUMENTS = ["introduction.md", "instructions.md", "instructions.append.md"];
/** .meta, .approaches and .articles hold solutions, and so can what a build has left. */
const HIDDEN = /^(\.[^/]+|node_modules|target|build)\//;
const JAVA_EXAMPLES = ".meta/src/reference/java/";
const SECONDS = { agent: 1800, verifier: 300 };

export function isExercise(folder: string): boolean {
  return existsSync(join(folder, CONFIG));
}

export function readExercise(directory: string): Exercise {
  const file = join(directory, CONFIG);
  const { files: listed } = parseInput(configSchema, readJson(file), file);
  const extensions = listed.solution.map((one) => extname(one));
  const language = LANGUAGES.find(({ extension }) => extensions.includes(extension));
  return { name: `${language?.name ?? extensions[0]?.slice(1)}-${basename(directory)}`, directory, language, listed };
}

/** Where a file of the example belongs, if it is one. Java's lists leave out classes that the example needs. */
function solutionPathOf(file: string, { listed }: Exercise): string | undefined {
  if (file.startsWith(JAVA_EXAMPLES)) return `src/main/java/${file.slice(JAVA_EXAMPLES.length)}`;
  if (file === ".meta/Cargo-example.toml") return "Cargo.toml";
  if (![...listed.example, ...listed.exemplar].includes(file)) return undefined;
  const alike = listed.solution.filter((one) => extname(one) === extname(file));
  return alike.find((one) => basename(one) === basename(file)) ?? alike[0];
}

function instructionOf({ directory, listed }: Exercise, command: string): string {
  const instructions = DOCUMENTS.map((name) => join(directory, ".docs", name))
    .filter((file) => basename(file) === "instructions.md" || existsSync(file))
    .map((file) => readText(file).trim())
    .join("\n\n");
  if (instructions.trim() === "") throw new InputError(`${join(directory, ".docs", "instructions.md")} is empty.`);
  const named = (paths: readonly string[]): string => paths.map((one) => `\`${one}\``).join(" and ");
  const slots = { instructions, command, files: named(listed.solution), tests: named(listed.test) };
  return fillPrompt("benchmark/prompts/exercise.md", slots);
}

/** An Exercism exercise as a task. Nothing is converted on disk. */
export function loadExercise(exercise: Exercise): ExerciseTask | SkippedTask {
  const { name, directory, language, listed } = exercise;
  if (!language)
    return { task: name, reason: `its language is none of ${LANGUAGES.map((one) => one.name).join(", ")}` };
  const all = readTree(directory).filter(({ kind }) => kind !== "directory");
  const examples = [...listed.example, ...listed.exemplar];
  const shown = all.filter((file) => !HIDDEN.test(file.path) && !examples.includes(file.path));
  const absent = listed.test.find((test) => !shown.some((file) => file.path === test));
  if (absent) throw new InputError(`${join(directory, CONFIG)} lists the test file "${absent}", which is not there.`);

  const isTest = (file: FileEntry): boolean => listed.test.includes(file.path) || file.path.startsWith("src/test/");
  // Latin-1 keeps every byte as it is.
  const textOf = (file: FileEntry): string => Buffer.from(file.bytes).toString("latin1");
  const workspace = shown.map((file) =>
    isTest(file) && language.enable ? { ...file, bytes: Buffer.from(language.enable(textOf(file)), "latin1") } : file,
  );
  const testTexts = workspace.filter(isTest).map(textOf);
  const example = all.flatMap((file) => {
    const place = solutionPathOf(file.path, exercise);
    return place ? [{ ...file, path: place }] : [];
  });
  // Java's provided classes are in src/main with the agent's own, and examples change them, so the grader leaves them
  // be.
  const given = workspace.filter((file) => !listed.solution.includes(file.path) && !file.path.startsWith("src/main/"));
  const manifest = workspace.find((file) => file.path === "Cargo.toml");
  const command = language.command(listed.test);
  const grader = graderScript(language, command, countWritten(language, testTexts));
  const tests = [textFile("test.sh", grader), ...under("files", given)];
  const solution = example.length > 0 ? [textFile("solve.sh", SOLUTION_SCRIPT), ...under("files", example)] : [];
  const instruction = instructionOf(exercise, command);
  return {
    name,
    directory,
    hash: hashJson([instruction, SECONDS, ...[workspace, tests, solution].map(hashTree)]),
    environmentHash: hashTree(workspace),
    instruction,
    category: language.name,
    split: null,
    testCommand: command,
    protectedGlobs: listed.test,
    requires: [],
    toolchains: language.toolchains(testTexts.join("\n"), manifest ? textOf(manifest) : ""),
    image: null,
    spec: { network: false },
    agentSeconds: SECONDS.agent,
    verifier: { timeoutSeconds: SECONDS.verifier, user: undefined, env: {} },
    solutionEnv: () => ({}),
    files: { workspace: () => workspace, tests: () => tests, solution: () => solution },
    workspaceFile: (path) => workspace.find((file) => file.path === path)?.bytes,
  };
}
