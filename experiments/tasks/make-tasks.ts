import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { z } from "zod";
import { openDropLog } from "../../benchmark/make-tasks/drop-log.js";
import { findRepository, listCommits } from "../../benchmark/make-tasks/history.js";
import { subjectOf } from "../../benchmark/make-tasks/message.js";
import { DEPENDENCY_GLOBS, matcherOf, pathPattern, TEST_GLOBS } from "../../benchmark/make-tasks/paths.js";
import type { ProofContext } from "../../benchmark/make-tasks/prove.js";
import type { Drop } from "../../benchmark/make-tasks/screen.js";
import { readSecrets, setupImages } from "../../benchmark/make-tasks/setup-image.js";
import type { TaskDesign } from "../../benchmark/make-tasks/task-folder.js";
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
  testCommand: text,
  out: text,
  range: text.default("HEAD"),
  limit: z.number().int().min(1).default(20),
  maxLines: z.number().int().min(1).default(400),
  timeout: z.number().positive().default(600),
  testFiles: z.array(text).default([]),
  dependencyFiles: z.array(text).default([]),
  setup: text.optional(),
  secret: z.array(z.string().regex(/^[A-Za-z_]\w*$/, "give a variable's name, and not its value")).default([]),
});

export interface MakeTasksOptions extends RunOptions, z.input<typeof optionsSchema> {}

interface Origin {
  commit: string;
  subject: string;
}

/** Each list is newest first. */
export interface MadeTasks {
  out: string;
  sandbox: SandboxKind;
  /** `existing` ones were in `out` already, and were left as they are. */
  tasks: (Origin & { task: string; existing: boolean })[];
  dropped: (Origin & Drop)[];
  /** Older commits of the range that the limit left unread. */
  unread: number;
}

function designOf(given: z.output<typeof optionsSchema>, { image, sandbox }: Settings): TaskDesign {
  const { setup, secret, dependencyFiles } = given;
  if (!setup && secret.length + dependencyFiles.length > 0) {
    throw new InputError("--secret and --dependency-files are for the set-up command, and there is no --setup.");
  }
  if (setup && sandbox && !SANDBOXES[sandbox].runsImages) {
    throw new InputError(`--setup makes an image, which needs Docker, and the sandbox is ${sandbox}.`);
  }
  return {
    testCommand: given.testCommand,
    tests: pathPattern(given.testFiles, TEST_GLOBS),
    dependencies: pathPattern([...DEPENDENCY_GLOBS, ...dependencyFiles], []),
    timeoutSeconds: given.timeout,
    image,
    setup: setup ? { command: setup, secrets: [...new Set(secret)].sort() } : null,
  };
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
  const out = resolve(given.out);
  outputGuard(settings.store)(out);
  const design = designOf(given, settings);
  const secrets = readSecrets(given.secret);
  const repository = await findRepository(given.git);
  const commits = await listCommits(repository, given.range);
  const writer = await openWriter(settings, options, signal);
  const request = {
    image: settings.image,
    sandbox: design.setup ? (settings.sandbox ?? "docker") : settings.sandbox,
    trusted: false,
  } as const;
  const sandbox = await chooseSandbox([], request);
  onEvent?.({ kind: "sandbox", sandbox: sandbox.kind, why: design.setup ? "--setup needs it" : sandbox.why });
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
  const ensureImage = setupImages({ image: settings.image, network: settings.network, secrets, signal, onProgress });
  try {
    const outcomes = await walkHistory(
      { screen, design, sandboxProvider, ensureImage, writer, scratch, out },
      commits,
      {
        signal,
        limit: given.limit,
        concurrency: settings.concurrency ?? defaultConcurrency(true),
        dropLog: openDropLog(out, hashJson([RULES_VERSION, design, sandbox.kind])),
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
