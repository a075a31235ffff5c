import { SingleBar } from "cli-progress";
import stringWidth from "string-width";
import { chalk } from "zx/core";
import type { Progress } from "../../index.js";
import { plural } from "../../lib/text/wording.js";
import { plainText } from "../../reports/text.js";
import { startTally } from "./tally.js";

export interface Terminal {
  /** A line for people. With --json it goes to stderr. */
  say(text?: string): void;
  headline(text: string): void;
  /** Prints what `trials/columns.ts` has laid out, and has made safe. */
  print(text: string): void;
  table(headers: string[], rows: string[][]): void;
  /** The command's JSON document. It is printed only with --json. */
  document(value: unknown): void;
  fail(message: string): void;
  progress(progress: Progress): void;
  hasSandboxes(): boolean;
  firstRun(): string | null;
}

const COLUMN_GAP = 3;
/** In a log, progress is a line this often. */
const LOG_INTERVAL_MS = 10_000;

/** Text from models, tasks and files can hold terminal escapes. */
function safe(text: string): string {
  return text
    .split("\n")
    .map((line) => /^ */.exec(line)?.[0] + plainText(line))
    .join("\n");
}

/** Each column is as wide as its widest cell. A table may have a row for each of a run's trials. */
function tableOf(headers: string[], rows: string[][]): string {
  const cells = [headers.map((header) => chalk.bold(plainText(header))), ...rows.map((row) => row.map(plainText))];
  const widths = headers.map((_, at) => cells.reduce((most, row) => Math.max(most, stringWidth(row[at] ?? "")), 0));
  const padded = (cell: string, at: number): string =>
    cell + " ".repeat(Math.max(0, (widths[at] ?? 0) - stringWidth(cell)) + COLUMN_GAP);
  return cells.map((row) => row.map(padded).join("").trimEnd()).join("\n");
}

/** JSON itself escapes only the first 32 controls, and a terminal obeys others too. */
function safeJson(value: unknown): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, 2).replace(/(?!\n)[\p{Cc}\p{Bidi_Control}]/gu, escaped);
}

export function openTerminal(json: boolean): Terminal {
  const { stderr, stdout } = process;
  // A reader such as `head` may leave early.
  for (const stream of [stdout, stderr]) stream.on("error", () => {});
  let tally = startTally(0, 0);
  let bar: SingleBar | null = null;
  let sandboxes = false;
  let firstRun: string | null = null;
  let loggedAt = 0;
  const printToStderr = (text: string): void => {
    stderr.write(`${stderr.isTTY ? "\r\x1b[K" : ""}${text}\n`);
  };
  const write = (text: string): void => {
    (json ? stderr : stdout).write(`${text}\n`);
  };
  const document = (value: unknown): void => {
    if (json) stdout.write(`${safeJson(value)}\n`);
  };

  function startBar(total: number, done: number, passed: number): void {
    const format = "{bar} {value}/{total}  {passed} passed, {failed} failed, {ungraded} ungraded  {duration_formatted}";
    const look = {
      format,
      barsize: 24,
      barCompleteChar: "█",
      barIncompleteChar: "░",
      gracefulExit: false,
      linewrap: true,
    };
    bar = new SingleBar({ ...look, stream: stderr, noTTYOutput: true, notTTYSchedule: LOG_INTERVAL_MS });
    tally = startTally(done, passed);
    bar.start(total, done, { ...tally.counts });
  }

  function showImage(line: string): void {
    const isHeadline = /^(Building|Pulling) \S+$/.test(line);
    if (stderr.isTTY && !isHeadline) stderr.write(`\r\x1b[K${plainText(line).slice(0, (stderr.columns || 80) - 1)}`);
    else if (isHeadline || Date.now() - loggedAt > LOG_INTERVAL_MS) {
      loggedAt = Date.now();
      printToStderr(plainText(line));
    }
  }

  function progress(event: Progress): void {
    if (event.kind === "warning") printToStderr(chalk.yellow(safe(event.message)));
    if (event.kind === "image") showImage(event.line);
    if (event.kind === "source") printToStderr(safe(`Tasks: ${event.url} at ${event.commit}`));
    if (event.kind === "sandbox") {
      sandboxes = true;
      printToStderr(`Sandbox: ${event.sandbox} (${event.why}).`);
    }
    if (event.kind === "campaign") {
      firstRun = event.name;
      printToStderr(`Campaign: ${event.name}`);
    }
    if (event.kind === "stage")
      printToStderr(safe(`${event.stage}: ${event.harnesses.join(", ")} on ${plural(event.tasks, "task")}`));
    if (event.kind === "start") {
      if (event.run && !firstRun)
        printToStderr(`Run: ${event.run}${event.done > 0 ? `, resumed with ${event.done} trials stored` : ""}`);
      firstRun ??= event.run;
      startBar(event.total, event.done, event.passed ?? 0);
    }
    if (event.kind === "result") {
      tally.add(event.trial, event.passed);
      bar?.update(event.done, { ...tally.counts });
    }
    if (event.kind === "end") {
      bar?.stop();
      bar = null;
    }
  }

  return {
    say: (text = "") => write(safe(text)),
    headline: (text) => write(`\n${chalk.bold(plainText(text))}`),
    print: write,
    document,
    progress,
    table: (headers, rows) => write(tableOf(headers, rows)),
    fail(message) {
      printToStderr(chalk.red(safe(message)));
      document({ error: message });
    },
    hasSandboxes: () => sandboxes,
    firstRun: () => firstRun,
  };
}
