import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { z } from "zod";
import { asFlags, commandsFor, type TaskDesign } from "../../benchmark/make-tasks/design.js";
import { openDropLog } from "../../benchmark/make-tasks/drop-log.js";
import { findRepository, listCommits } from "../../benchmark/make-tasks/history.js";
import { subjectOf } from "../../benchmark/make-tasks/message.js";
import {
  DEPENDENCY_GLOBS,
  matcherOf,
  PACKAGE_MANAGER_GLOBS,
  pathPattern,
  TEST_GLOBS,
} from "../../benchmark/make-tasks/paths.js";
import type { ProofContext } from "../../benchmark/make-tasks/prove.js";
import type { Drop } from "../../benchmark/make-tasks/screen.js";
import { readSecrets, setupImages } from "../../benchmark/make-tasks/setup-image.js";
import type { ProjectCommands } from "../../benchmark/make-tasks/suggest/project.js";
import { suggestCommands } from "../../benchmark/make-tasks/suggest/suggest-commands.js";
import { walkHistory } from "../../benchmark/make-tasks/walk.js";
import { chooseSandbox } from "../../benchmark/trial/choose-sandbox.js";
import { isBuiltin } from "../../harness/models/builtin/variants.js";
import { resolveModel } from "../../harness/models/resolve.js";
import type { SandboxKind } from "../../harness/sandboxes/registry.js";
import { SANDBOXES } from "../../harness/sandboxes/registry.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { hashJson } from "../../lib/hash.js";
import { parseInput } from "../../lib/input/input-files.js";
import { outputGuard } from "../../store/output-guard.js";
import { type RunOptions, type Settings, settingsOf } from "../options.js";
import { warn } from "../run/plan.js";
import { sandboxProviderFor } from "../run/run.js";
import { defaultConcurrency } from "../run/scheduler.js";

/** Raise it when a commit that was dropped could now give a task, so that such commits are tried again. */
const RULES_VERSION = 2;

const text = z.string().regex(/\S/, "it is empty");
const optionsSchema = z.object({
  git: text,
  testCommand: text.optional(),
  out: text.optional(),
  range: text.default("HEAD"),
  limit: z.number().int().min(1).default(20),
  maxLines: z.number().int().min(1).default(400),
  timeout: z.number().positive().default(600),
  testFiles: z.array(text).default([]),
  dependencyFiles: z.array(text).default([]),
  setup: text.optional(),
  install: text.optional(),
  secret: z.array(z.string().regex(/^[A-Za-z_]\w*$/, "give a variable's name, and not its value")).default([]),
});

/** The options of `makeTasks`. */
export interface MakeTasksOptions extends RunOptions, z.input<typeof optionsSchema> {}

interface Origin {
  commit: string;
  subject: string;
}

/** The result of `makeTasks`. Each list is newest first. */
export interface MadeTasks {
  out: string;
  sandbox: SandboxKind;
  /** `existing` ones were in `out` already, and were left as they are. */
  tasks: (Origin & { task: string; existing: boolean })[];
  dropped: (Origin & Drop)[];
  /** Older commits of the range that the limit left unread. */
  unread: number;
}

type GivenOptions = z.output<typeof optionsSchema>;

function checkSetupOptions(
  { testCommand, setup, install, secret, dependencyFiles }: GivenOptions,
  { sandbox }: Settings,
): void {
  if (testCommand && !setup && !install && secret.length + dependencyFiles.length > 0) {
    throw new InputError("--secret and --dependency-files are for the set-up command, and there is no --setup.");
  }
  if ((setup || install) && sandbox && !SANDBOXES[sandbox].runsImages) {
    const flag = setup ? "--setup" : "--install";
    throw new InputError(`${flag} makes an image, which needs Docker, and the sandbox is ${sandbox}.`);
  }
}

function designOf(
  given: GivenOptions,
  { image }: Settings,
  suggested: ProjectCommands | null,
  sandbox: SandboxKind,
): TaskDesign {
  const { testCommand, setup, install } = given;
  const suggestsSetup = !testCommand && !setup && !install && SANDBOXES[sandbox].runsImages;
  const dependencyGlobs = [
    ...DEPENDENCY_GLOBS,
    ...(suggestsSetup ? PACKAGE_MANAGER_GLOBS : []),
    ...given.dependencyFiles,
  ];
  return {
    given: { testCommand, setup, install, image },
    suggested,
    suggestsSetup,
    suggestsImage: !testCommand && SANDBOXES[sandbox].runsImages,
    secrets: [...new Set(given.secret)].sort(),
    tests: pathPattern(given.testFiles, TEST_GLOBS),
    dependencies: pathPattern(dependencyGlobs, []),
    timeoutSeconds: given.timeout,
  };
}

/** It is beside the repository, because the project's own test runner would collect the tests of tasks inside it. */
function defaultOut(repository: string): string {
  return resolve(repository, "..", `${basename(repository, ".git")}-tasks`);
}

async function openWriter(
  settings: Settings,
  options: RunOptions,
  signal: AbortSignal,
): Promise<ProofContext["writer"]> {
  const [name, ...more] = settings.model;
  if (name === undefined) return null;
  if (more.length > 0 || isBuiltin(name)) {
    throw new InputError("Give one language model to write the instructions, or none to use the commit messages.");
  }
  const source = resolveModel(name, { ...settings, onWarning: (message) => warn(options, message) });
  const { unreachable } = await source.probe(signal);
  if (unreachable) throw new InputError(unreachable);
  return { name, model: source.open(settings.seed) };
}

function makeScratch(out: string): string {
  try {
    mkdirSync(out, { recursive: true });
    return mkdtempSync(join(out, ".drafts-"));
  } catch (error) {
    throw new InputError(`Cannot write tasks to ${out}: ${messageOf(error)}. Choose another --out.`);
  }
}

/** Makes a task of each recent commit whose tests fail before it and pass after it. It replaces nothing in `out`. */
export async function makeTasks(options: MakeTasksOptions): Promise<MadeTasks> {
  const given = parseInput(optionsSchema, options, "Options");
  const settings = settingsOf(options);
  const { onEvent, signal = new AbortController().signal } = options;
  if (given.out) outputGuard(settings.store)(resolve(given.out));
  checkSetupOptions(given, settings);
  const secrets = readSecrets(given.secret);
  const repository = await findRepository(given.git);
  const out = resolve(given.out ?? defaultOut(repository));
  if (!given.out) outputGuard(settings.store)(out);
  const commits = await listCommits(repository, given.range);
  const suggested = await suggestCommands(repository, given.range);
  if (!given.testCommand && !suggested) {
    throw new InputError(`The files at the top of ${repository} do not say how to run its tests. Give --test-command.`);
  }
  const makesImage = Boolean(given.setup || given.install);
  const writer = await openWriter(settings, options, signal);
  const request = {
    image: settings.image,
    sandbox: makesImage ? (settings.sandbox ?? "docker") : settings.sandbox,
    trusted: false,
  } as const;
  const sandbox = await chooseSandbox([], request);
  onEvent?.({ kind: "sandbox", sandbox: sandbox.kind, why: makesImage ? "the set-up needs it" : sandbox.why });
  const design = designOf(given, settings, suggested, sandbox.kind);
  if (!given.testCommand) onEvent?.({ kind: "suggested", flags: asFlags(commandsFor(design, [])) });
  const sandboxProvider = await sandboxProviderFor({ tasks: [], sandbox, settings }, options, signal);
  const scratch = makeScratch(out);
  const ownFiles = `${relative(repository, realpathSync(out))}/`;
  const screen = {
    repository,
    maxLines: given.maxLines,
    needsMessage: writer === null,
    isTest: matcherOf(design.tests),
    keep: (path: string) => !path.startsWith(ownFiles),
  };
  const onProgress = (line: string): void => onEvent?.({ kind: "image", line });
  const ensureImage = setupImages({ network: settings.network, secrets, signal, onProgress });
  try {
    const outcomes = await walkHistory(
      { screen, design, sandboxProvider, ensureImage, writer, scratch, out },
      commits,
      {
        signal,
        limit: given.limit,
        concurrency: settings.concurrency ?? defaultConcurrency(true),
        dropLog: openDropLog(out, hashJson([RULES_VERSION, { ...design, suggested: null }, sandbox.kind])),
        onOutcome({ id, message }, outcome) {
          if ("task" in outcome && outcome.existing) return;
          const dropped = "reason" in outcome ? outcome.reason : null;
          onEvent?.({ kind: "commit", commit: id, subject: subjectOf(message), dropped });
        },
      },
    );
    const rows = commits.flatMap((commit) => {
      const outcome = outcomes.get(commit);
      return outcome ? [{ commit: commit.id, subject: subjectOf(commit.message), ...outcome }] : [];
    });
    return {
      out,
      sandbox: sandbox.kind,
      tasks: rows.filter((row) => "task" in row),
      dropped: rows.filter((row) => "reason" in row),
      unread: commits.length - rows.length,
    };
  } finally {
    await sandboxProvider.close();
    rmSync(scratch, { recursive: true, force: true });
  }
}
