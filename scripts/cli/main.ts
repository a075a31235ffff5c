import { type Command, CommanderError } from "commander";
import type { Context } from "./session.js";

export const EXIT = {
  done: 0,
  unfinished: 1,
  badInput: 2,
  rejected: 3,
  question: 4,
  hold: 5,
  interrupted: 130,
} as const;

/** Parses the command line, and only then loads the library, so that `--help` and a wrong flag answer at once. */
export async function main<Flags>(
  program: Command,
  action: (context: Context<Flags>) => Promise<number>,
): Promise<void> {
  // A reader of the help, such as `head`, may leave early.
  process.stdout.on("error", () => {});
  try {
    program.parse();
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.badInput;
    return;
  }
  const { runSession } = await import("./session.js");
  process.exitCode = await runSession(program, action);
}
