import { setFlagsFromString } from "node:v8";
import type { Command } from "commander";
import { typedWords } from "../../experiments/command-line.js";
import { overConfig } from "../../experiments/options.js";
import * as lab from "../../index.js";
import { messageOf } from "../../lib/errors.js";
import { refuseNewerStore } from "../../store/newer.js";
import { DEFAULT_STORE } from "../../store/paths.js";
import { EXIT } from "./main.js";
import { type Show, showOn } from "./show.js";
import { openTerminal, type Terminal } from "./terminal.js";

export interface Context<Flags> {
  lab: typeof lab;
  /** The flags over the config file, ready to hand to the library. */
  options: Flags & lab.RunOptions & { store: string; dryRun?: boolean; json?: boolean };
  args: string[];
  terminal: Terminal;
  show: Show;
}

/** A wrapper such as npm passes Ctrl-C on, so one key press can arrive twice. */
const DUPLICATE_SIGNAL_MS = 1000;

/** These read no results from a store. `doctor` must also run in order to say what is wrong with one. */
const STORELESS = /\b(doctor|make-tasks|work|worker)(\.ts)?$/;

function optionsOf(program: Command): Record<string, unknown> {
  const typed = Object.entries(program.opts()).filter(([key]) => program.getOptionValueSource(key) === "cli");
  const { column, ...flags } = Object.fromEntries(typed);
  if (flags.dryRun && "from" in flags)
    throw new lab.InputError("--from runs no trial, so there is nothing for --dry-run to plan.");
  // `work` loads the config file again, and vets it by its own rules.
  const isWork = /\bwork(\.ts)?$/.test(program.name());
  return {
    store: DEFAULT_STORE,
    ...overConfig(flags, lab.loadConfig(undefined, isWork)),
    columns: column,
    command: [program.name(), ...typedWords(process.argv.slice(2))].join(" "),
  };
}

/** Runs a script's action, and turns whatever ends it into a message and an exit code. */
export async function runSession<Flags>(
  program: Command,
  action: (context: Context<Flags>) => Promise<number>,
): Promise<number> {
  // V8 lets a heap grow to four times what is live, which in a long run is most of the memory used.
  setFlagsFromString("--heap-growing-percent=50");
  const terminal = openTerminal(program.opts().json === true);
  const interruption = new AbortController();
  let interruptedAt = Number.POSITIVE_INFINITY;
  const interrupt = (): void => {
    if (Date.now() - interruptedAt > DUPLICATE_SIGNAL_MS) process.exit(EXIT.interrupted);
    interruptedAt = Math.min(interruptedAt, Date.now());
    interruption.abort();
    // Exit at once, unless a run has sandboxes to remove first.
    if (!terminal.hasSandboxes()) process.exit(EXIT.interrupted);
  };
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, interrupt);
  try {
    const options = { ...optionsOf(program), signal: interruption.signal, onEvent: terminal.progress };
    if (!STORELESS.test(program.name())) await refuseNewerStore((options as Context<Flags>["options"]).store);
    return await action({
      lab,
      options: options as Context<Flags>["options"],
      args: program.args,
      terminal,
      show: showOn(terminal),
    });
  } catch (error) {
    if (interruption.signal.aborted) {
      const run = terminal.firstRun();
      terminal.fail(`Interrupted.${run ? ` What finished is stored: add --name ${run} to resume.` : ""}`);
      return EXIT.interrupted;
    }
    const expected = error instanceof lab.InputError || error instanceof lab.InfrastructureError;
    const trace = process.env.HARNESS_LAB_DEBUG && error instanceof Error ? error.stack : undefined;
    terminal.fail(trace ?? `${messageOf(error)}${expected ? "" : "\nSet HARNESS_LAB_DEBUG=1 to see where."}`);
    return error instanceof lab.InputError ? EXIT.badInput : EXIT.unfinished;
  }
}
