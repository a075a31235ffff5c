import { mkdirSync } from "node:fs";
import { dirname, join, parse, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { typedWords } from "../../experiments/command-line.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { readBytes } from "../../lib/input/read-bytes.js";
import { nearPath } from "../../lib/paths.js";
import { outputGuard } from "../../store/output-guard.js";
import { reportsFolder } from "../../store/paths.js";
import { plainText } from "../text.js";
import { callingLine, parseCells } from "./cells.js";
import type { Invocation, NotebookSetup, OwnFlag, OwnValues } from "./flags.js";
import type { Output } from "./outputs.js";
import { progressLines } from "./progress.js";
import { type Page, pageOutputs } from "./render.js";
import { openSheet, type Sheet } from "./sheet.js";
import { writeNotebook } from "./write.js";

/** The notebook's process. It is passed in, so that the library never takes over a process that it was not given. */
export type NotebookHost = Pick<NodeJS.Process, "argv" | "stdout" | "stderr" | "exit" | "on" | "once">;

/** What `openNotebook` returns: the notebook's options, and the ways to put output on its page. */
export interface Notebook<Own = Record<never, never>> extends Sheet {
  /** The flags over the config file, with progress, Ctrl-C and the reuse of stored trials. Spread it into a question. */
  options: Invocation<Own>["options"];
  /** The notebook's own flags. */
  flags: OwnValues<Own>;
  /** Every `--from`. */
  sources: string[];
  /** Whether neither a flag nor the config file names a model, tasks or results, so that a short demonstration is due. */
  isDemo: boolean;
}

const EXIT = { done: 0, unfinished: 1, badInput: 2, interrupted: 130 };
/** A wrapper such as npx passes Ctrl-C on, so one key press can arrive twice. */
const DUPLICATE_SIGNAL_MS = 1000;
/** Enough to reach the cell from deep inside the library. */
const STACK_DEPTH = 200;

/** Settled before any cell runs, so that no trial is bought for a page that cannot be written. */
function outputPath(file: string, { out, options, sources }: Invocation<unknown>): string {
  const { name } = parse(file);
  const place = resolve(out ?? join(reportsFolder(options.store), "notebooks", name));
  const path = out && /\.md$/i.test(out) ? place : join(place, `${name}.md`);
  if (out) outputGuard(options.store, [file, ...sources])(path);
  try {
    mkdirSync(dirname(path), { recursive: true });
  } catch (error) {
    throw new InputError(`Cannot write in ${dirname(path)}: ${messageOf(error)}. Choose another place with --out.`);
  }
  return path;
}

async function invoke<Own extends Record<string, OwnFlag>>(
  file: string,
  host: NotebookHost,
  setup: NotebookSetup<Own>,
): Promise<Invocation<Own> & { path: string }> {
  const { invocationOf, notebookCommand } = await import("./flags.js");
  const program = notebookCommand(["npx", "tsx", ...typedWords([nearPath(file)])].join(" "), setup).configureOutput({
    writeOut: (text) => host.stdout.write(text),
    writeErr: (text) => host.stderr.write(text),
  });
  try {
    const args = host.argv.slice(2);
    const invocation = invocationOf(program.parse(args, { from: "user" }), setup);
    invocation.options.command = [program.name(), ...typedWords(args)].join(" ");
    return { ...invocation, path: outputPath(file, invocation) };
  } catch (error) {
    if (error instanceof Error && "exitCode" in error)
      return host.exit(error.exitCode === 0 ? EXIT.done : EXIT.badInput);
    if (!(error instanceof InputError)) throw error;
    host.stderr.write(`${error.message}\n`);
    return host.exit(EXIT.badInput);
  }
}

/**
 * Makes the calling file a notebook: `await openNotebook(import.meta.url, process)`. When the file ends, throws or is
 * interrupted, its page is written, the path is printed and the process exits.
 */
export async function openNotebook<const Own extends Record<string, OwnFlag> = Record<never, never>>(
  url: string,
  host: NotebookHost,
  setup: NotebookSetup<Own> = {},
): Promise<Notebook<Own>> {
  const file = url.startsWith("file:") ? fileURLToPath(url) : resolve(url);
  for (const stream of [host.stdout, host.stderr]) stream.on("error", () => {});
  const printError = (text: string): void => {
    host.stderr.write(`${text.split("\n").map(plainText).join("\n")}\n`);
  };
  const { options, own, sources, code, path } = await invoke(file, host, setup);
  const cells = await parseCells(readBytes(file, { limit: "textFileBytes" }).toString());
  const page: Page = { cells, outputs: cells.map(() => []), failed: null };
  const interruption = new AbortController();
  const unfinished = new Set<string>();
  let current = 0;
  let hasSandboxes = false;
  let ending = false;
  Error.stackTraceLimit = STACK_DEPTH;

  /** Cells run in order, so a callback that was written in an earlier cell still belongs to the present one. */
  function advance(error: unknown): number | null {
    const line = callingLine(error instanceof Error ? (error.stack ?? "") : "", [file, pathToFileURL(file).href]);
    if (line !== null)
      current = Math.max(
        current,
        cells.findLastIndex((cell) => cell.line <= line),
      );
    return line;
  }

  function put(outputs: Output[]): void {
    advance(new Error());
    page.outputs[current]?.push(...outputs);
  }

  async function end(status: number): Promise<void> {
    if (ending) return;
    ending = true;
    const written = writeNotebook(pageOutputs(page, code), path, options);
    const problems = await written.catch((error: unknown) => {
      printError(`Cannot write ${path}: ${messageOf(error)}. Choose another place with --out.`);
      return host.exit(EXIT.badInput);
    });
    for (const problem of [...unfinished, ...problems]) printError(problem);
    const clean = problems.length + unfinished.size === 0;
    host.stdout.write(`${nearPath(path)}\n`, () => host.exit(status || (clean ? EXIT.done : EXIT.unfinished)));
  }

  function fail(error: unknown): void {
    if (ending) return;
    const line = advance(error);
    const { aborted } = interruption.signal;
    const title = cells[current]?.title;
    const place = line === null ? "here or in a later cell" : `at line ${line}${title ? ` (${title})` : ""}`;
    const text = aborted ? "Interrupted. What finished is stored: run it again to go on." : messageOf(error);
    page.outputs[current]?.push(
      { kind: "strong", text: `Stopped ${place}:` },
      { kind: "code", language: "text", text },
    );
    page.failed = current;
    printError(`${nearPath(file)}${line === null ? "" : `:${line}`}: ${text}`);
    if (process.env.HARNESS_LAB_DEBUG && error instanceof Error) printError(error.stack ?? "");
    const failureStatus = error instanceof InputError ? EXIT.badInput : EXIT.unfinished;
    void end(aborted ? EXIT.interrupted : failureStatus);
  }

  let interruptedAt = Number.POSITIVE_INFINITY;
  function interrupt(): void {
    const pressedAgain = Date.now() - interruptedAt > DUPLICATE_SIGNAL_MS;
    interruptedAt = Math.min(interruptedAt, Date.now());
    interruption.abort();
    // A run in progress removes its sandboxes and then throws, so wait for that unless Ctrl-C was pressed again.
    if (pressedAgain || !hasSandboxes) fail(null);
  }

  advance(new Error());
  host.once("beforeExit", () => void end(EXIT.done));
  host.on("uncaughtException", fail);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) host.on(signal, interrupt);
  const progress = progressLines(printError);
  const runOptions: Notebook["options"] = {
    ...options,
    reuse: parse(file).name,
    signal: interruption.signal,
    onEvent(event) {
      if (event.kind === "sandbox" || event.kind === "start" || event.kind === "end")
        hasSandboxes = event.kind !== "end";
      progress(event);
    },
  };
  const named = [options.model, options.tasks, options.taskName ?? [], options.category ?? [], sources];
  return {
    ...openSheet(options.store, put, (why) => unfinished.add(`Unfinished: ${why}`)),
    flags: own,
    sources,
    isDemo: named.every((some) => some.length === 0),
    // A question's error may have no stack frame in its cell, so the cell is recorded when it reads the options.
    get options() {
      advance(new Error());
      return runOptions;
    },
  };
}
