import { type Command, CommanderError } from "commander";
import type { Context } from "./session.js";

export const EXIT = {
  /** The command has an answer, whatever the verdict, or `work` is done or paused. */
  done: 0,
  /**
   * A budget or limit ran out, the endpoint or sandbox stayed down, or too few trials were graded. The partial report
   * is written. A failed `work health` also gives this.
   */
  unfinished: 1,
  /**
   * The input is bad, which is found before any trial starts. This includes another tool's results with no task graded
   * in both arms.
   */
  badInput: 2,
  /** `gate` rejected the change, or with `--strict` warned about it. */
  rejected: 3,
  /** `work` needs an answer to a question. */
  question: 4,
  /** `work` is on hold: an item used up its attempts, or could not be judged. `--resume` lifts the hold. */
  hold: 5,
  /** Ctrl-C or `work stop` ended the command. */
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
