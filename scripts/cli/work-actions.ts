import { existsSync } from "node:fs";
import { delimiter, isAbsolute } from "node:path";
import { chalk } from "zx/core";
import { InputError, type WorkOptions, type WorkStatus } from "../../index.js";
import { suggest } from "../../lib/errors.js";
import { isWithin } from "../../lib/paths.js";
import { listed, plural } from "../../lib/text/wording.js";
import { realPath } from "../../work/folder.js";
import { STATE_WORDS, usageText } from "../../work/run/summary.js";
import { openLiveView } from "./live.js";
import { EXIT } from "./main.js";
import type { Context } from "./session.js";
import { changeLines, nextStepLines, whatHappened, workCommand } from "./work-ending.js";

/** The flags as typed, not yet merged with the config file: a resumed run's own settings rank between the two. */
export type Flags = Omit<WorkOptions, "model"> & { model?: string[]; skills?: string[] };

type Action = (context: Context<unknown>, folder: string, flags: Flags) => Promise<number>;

const EXITS: Partial<Record<WorkStatus["state"], number>> = {
  done: EXIT.done,
  paused: EXIT.done,
  question: EXIT.question,
  hold: EXIT.hold,
  stopped: EXIT.interrupted,
};
const SHOWN_ITEMS = 15;

function showStatus({ terminal, show }: Context<unknown>, status: WorkStatus, folder: string, flags: Flags): void {
  const { state, run, harness, item, attempt, role, closed, planned, models, records } = status;
  const accepted = closed.filter(({ outcome }) => outcome !== "failed").length;
  const count = `${plural(accepted, "item")} accepted${planned ? ` (${planned} planned)` : ""}`;
  terminal.headline(`${STATE_WORDS[state]}${run ? `: run ${run} of ${harness}, with ${count}` : ""}.`);
  terminal.document(status);
  if (!records) return;
  const why = whatHappened(status);
  if (why) terminal.say(why);
  if (item) terminal.say(`In hand: ${item.id}, ${item.title}, at attempt ${attempt}.`);
  if (closed.length > 0) {
    terminal.say();
    const rows = closed.slice(-SHOWN_ITEMS).map((one) => [one.id, one.title, one.outcome, String(one.attempts)]);
    terminal.table(["Item", "Title", "Outcome", "Attempts"], rows);
  }
  terminal.say();
  terminal.table(
    ["Role", "Model"],
    Object.entries(models).map(([name, model]) => [name === role ? `${name} (now)` : name, model]),
  );
  terminal.say(`\nUsed: ${usageText(status.usage)}. Made ${plural(status.commits.length, "commit")}.`);
  show.path("Transcripts and summary", records);
  terminal.say(["", ...changeLines(status, folder), ...nextStepLines(status, folder, flags)].join("\n"));
}

function optionsOf({ lab, options }: Context<unknown>, folder: string, { model = [], ...flags }: Flags): WorkOptions {
  if (model.length > 1)
    throw new InputError("work takes one --model. A role has its own in workflow.roles.ROLE.model.");
  // A config file inside the folder is vetted with the run's other settings.
  const config = lab.loadConfig(undefined, flags.trust || isWithin(realPath("."), realPath(folder)));
  return { ...flags, model: model[0], config, signal: options.signal, onEvent: options.onEvent };
}

/** A command that failed before its run began has recorded nothing, so only that same command can go on. */
function afterFailure({ lab }: Context<unknown>, folder: string, flags: Flags, startedAt: string): string[] {
  const status = existsSync(folder) ? lab.workStatus(folder) : null;
  if (status?.state !== "error" || (status.updatedAt ?? "") < startedAt)
    return ["Nothing is lost. Once that is fixed, the same command goes on from here."];
  return ["Nothing is lost.", ...changeLines(status, folder), ...nextStepLines(status, folder, flags)];
}

const run: Action = async (context, folder, flags) => {
  const stream = context.options.json ? process.stderr : process.stdout;
  const colour = chalk.level > 0 && !process.env.NO_COLOR;
  const view = openLiveView((text) => stream.write(text), { colour, columns: stream.columns || 100 });
  const options = { ...optionsOf(context, folder, flags), onWork: view.show };
  const startedAt = new Date().toISOString();
  const status = await context.lab
    .work(folder, options)
    .finally(view.close)
    .catch((error: unknown) => {
      if (error instanceof context.lab.InfrastructureError)
        error.message += `\n${afterFailure(context, folder, flags, startedAt).join("\n")}`;
      throw error;
    });
  showStatus(context, status, folder, flags);
  return EXITS[status.state] ?? EXIT.unfinished;
};

const ACTIONS: Record<string, Action> = {
  async init({ lab, terminal }, folder, { skills }) {
    const made = await lab.initProject(folder, { skills });
    for (const message of made.warnings) terminal.progress({ kind: "warning", message });
    terminal.headline(made.created.length > 0 ? `Wrote ${listed(made.created, 8)}.` : "Everything is in place.");
    if (made.kept.length > 0) terminal.say(`Kept as they were: ${listed(made.kept, 8)}.`);
    terminal.say(
      `Fill in the plan and the backlog, then: ${workCommand(folder)} --harness backlog --model PROFILE/MODEL`,
    );
    terminal.document(made);
    return EXIT.done;
  },
  async health(context, folder, flags) {
    const { lab, terminal } = context;
    const { ok, checks } = await lab.projectHealth(folder, optionsOf(context, folder, flags));
    const failed = checks.filter((check) => !check.ok).map(({ name }) => name);
    terminal.headline(ok ? "Healthy." : `To fix: ${failed.join(", ")}.`);
    for (const check of checks) terminal.say(`${check.ok ? "ok  " : "FAIL"} ${check.name}: ${check.detail}`);
    terminal.document({ ok, checks });
    return ok ? EXIT.done : EXIT.unfinished;
  },
  async status(context, folder, flags) {
    showStatus(context, context.lab.workStatus(folder), folder, flags);
    return EXIT.done;
  },
  async stop(context, folder, flags) {
    const status = await context.lab.stopWork(folder);
    if (!status.stopped) context.terminal.say("Nothing is running there.");
    showStatus(context, status, folder, flags);
    return EXIT.done;
  },
  async archive({ lab, terminal }, folder) {
    const { archived, file } = await lab.archiveProject(folder);
    terminal.headline(file ? `Moved ${listed(archived)} to ${file}.` : "No section of the backlog is finished.");
    terminal.document({ archived, file });
    return EXIT.done;
  },
};

/** `npx` and virtual environments put folders of the project on PATH, where a model could leave a `git` of its own. */
function withdrawFromPath(folder: string): void {
  const directory = realPath(folder);
  const isSafe = (entry: string): boolean =>
    isAbsolute(entry) && !isWithin(entry, directory) && !isWithin(realPath(entry), directory);
  process.env.PATH = (process.env.PATH ?? "").split(delimiter).filter(isSafe).join(delimiter);
}

export function act(context: Context<unknown>, flags: Flags): Promise<number> {
  const [first = "", second] = context.args;
  const action = Object.hasOwn(ACTIONS, first) ? ACTIONS[first] : undefined;
  if (!action && second !== undefined) {
    throw new InputError(
      `"${first}" is no action of work. ${suggest(first, Object.keys(ACTIONS))} A request goes after --prompt, in quotes.`,
    );
  }
  if (action && second === undefined)
    throw new InputError(
      `${first} needs a folder, such as: ${workCommand(".", first)}\nA folder named ${first} is ./${first}.`,
    );
  const folder = second ?? first;
  withdrawFromPath(folder);
  return (action ?? run)(context, folder, flags);
}
