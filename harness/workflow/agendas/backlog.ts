import { z } from "zod";
import { InputError } from "../../../lib/errors.js";
import { DecodingError } from "../../../lib/input/decoding.js";
import { FileError } from "../../sandboxes/sandbox.js";
import { briefOf } from "../backlog/brief.js";
import { closeItem, closingMark } from "../backlog/closing.js";
import { addRequest, requestMark } from "../backlog/edit.js";
import { reviewInterruptedTurn, watchTurn } from "../backlog/guard.js";
import { itemOf } from "../backlog/items.js";
import * as layout from "../backlog/layout.js";
import { openItems, parseBacklog, passedOver } from "../backlog/parse.js";
import { skillName, skillsListed, verifyCommandOf } from "../backlog/planning.js";
import { questionIn, settleQuestion, waitingFor } from "../backlog/question.js";
import { type StateFiles, stateFilesOf } from "../backlog/state-files.js";
import type { Item } from "../items/item.js";
import { type Agenda, definePart, type WorkflowContext, type WorkflowEnding } from "../parts.js";

const { BACKLOG, BACKLOG_ARCHIVE, HANDOVER, PLANNING, PROGRESS, QUESTION, RESPONSE, STANDARDS } = layout;
/** How a person's note is joined to an item's objective. */
const NOTE = "\n\nThe user adds: ";

const settings = z.strictObject({
  documentCharacters: z
    .int()
    .min(1000)
    .default(16_000)
    .describe("How much of the planning file, standards, handover and skills the worker is shown, together"),
});

function holdFor(error: unknown): WorkflowEnding {
  if (error instanceof DecodingError) return { ending: "hold", why: error.message };
  if (!(error instanceof FileError)) throw error;
  return { ending: "hold", why: `Cannot use ${error.message}. Make it a plain file that can be read and written.` };
}

async function scaffold(files: StateFiles, testCommand: string | null): Promise<void> {
  const create = async (path: string, text: string | undefined): Promise<void> => {
    if (text !== undefined && (await files.read(path)) === null) await files.write(path, text);
  };
  for (const [path, text] of layout.scaffold(testCommand)) await create(path, text);
  for (const name of skillsListed((await files.read(PLANNING)) ?? "").map(skillName))
    await create(layout.skillFile(name), layout.shippedSkills().get(name));
}

async function addPrompt(files: StateFiles, { prompt, workspace }: WorkflowContext): Promise<void> {
  if ((await files.read(BACKLOG)) === null) {
    if (prompt.trim() === "")
      throw new InputError(`There is no ${BACKLOG}. Run \`work init\` and list some items in it, or give --prompt.`);
    await scaffold(files, workspace.testCommand);
  }
  if (prompt.trim() === "") return;
  const backlog = (await files.read(BACKLOG)) ?? "";
  const isKnown = [backlog, await files.read(BACKLOG_ARCHIVE)].some((text) => text?.includes(requestMark(prompt)));
  if (!isKnown) await files.write(BACKLOG, addRequest(backlog, prompt));
}

/**
 * Finds the open item with this id, or else the first open item. In a trial, only the item made from the prompt counts.
 */
async function findItem(
  context: WorkflowContext,
  id: string | undefined,
): Promise<{ item: Item | null; mentions: string[] }> {
  const files = stateFilesOf(context);
  const backlog = parseBacklog((await files.read(BACKLOG)) ?? "");
  const isRequest = ({ line }: { line: number }): boolean =>
    backlog.lines[line]?.raw.includes(requestMark(context.prompt)) ?? false;
  const open = openItems(backlog).filter((entry) => !(context.unattended && context.prompt) || isRequest(entry));
  const entry = open.find((one) => one.id === id) ?? open[0];
  const mentions = passedOver(backlog);
  if (!entry) return { item: null, mentions };
  const named = verifyCommandOf((await files.read(PLANNING)) ?? "");
  const { testCommand } = context.workspace;
  const verify = context.unattended ? (testCommand ?? named) : (named ?? testCommand);
  const stated = isRequest(entry) ? Object.values(context.progress().briefs).flatMap(({ criteria }) => criteria) : [];
  return { item: itemOf(backlog, entry, verify, stated), mentions };
}

/**
 * Returns the current item to the agenda if a person has ticked, moved or reworded it, or changed the verify command.
 */
async function returnIfEdited(files: StateFiles, context: WorkflowContext): Promise<void> {
  const { current } = context.progress();
  if (!current || current.item.kind === "final") return;
  if ((await files.read(PROGRESS))?.includes(closingMark(current))) return;
  const fingerprint = (one: Item | null): string =>
    JSON.stringify([one?.id, one?.objective.split(NOTE)[0], one?.validation[0]?.command]);
  const { item } = await findItem(context, current.item.id);
  if (fingerprint(item) === fingerprint(current.item)) return;
  context.record({ kind: "returned" });
  context.report(
    "backlog",
    true,
    `${current.item.id} was edited while in hand. The work on it so far stays in the folder.`,
  );
}

async function open(context: WorkflowContext): Promise<WorkflowEnding | null> {
  const files = stateFilesOf(context);
  const refusal = (await reviewInterruptedTurn(context)) ?? (await settleQuestion(files));
  if (refusal) return refusal;
  await addPrompt(files, context);
  await returnIfEdited(files, context);
  return checkFilesReadable(files);
}

/**
 * Reads the files that `brief` and `close` need, so that an unusable one fails now. Those two cannot end a run cleanly.
 */
async function checkFilesReadable(files: StateFiles): Promise<null> {
  for (const path of [BACKLOG, PLANNING, STANDARDS, HANDOVER, PROGRESS, RESPONSE]) await files.read(path);
  return null;
}

async function next(context: WorkflowContext): Promise<Item | WorkflowEnding> {
  const returned = context.progress().returned?.item;
  const { item, mentions } = await findItem(context, returned?.id);
  const passed = mentions.length > 0 ? `Not taken from ${BACKLOG}:\n${mentions.join("\n")}` : "";
  if (!item) return { ending: "done", why: `No item is open under High or Medium. ${passed}`.trim() };
  if (passed) context.report("backlog", true, passed);
  if (item.validation.length === 0 && !context.unattended)
    context.report("backlog", true, `${PLANNING} names no verify command. Put one in backticks under "Verify".`);
  if (returned?.id !== item.id || returned.revision === 1) return item;
  const notes = returned.objective.split(NOTE).slice(1);
  return { ...item, revision: returned.revision, objective: [item.objective, ...notes].join(NOTE) };
}

async function interrupt(context: WorkflowContext): Promise<WorkflowEnding | null> {
  const files = stateFilesOf(context);
  const question = questionIn(await files.read(QUESTION));
  return question ? waitingFor(question) : checkFilesReadable(files);
}

export const backlogAgenda = definePart(
  settings,
  ({ documentCharacters }): Agenda => ({
    roles: [],
    doer: "worker",
    afterFailure: "hold",
    itemsPerRun: 1,
    needsNoPrompt: true,
    open: (context) => open(context).catch(holdFor),
    next: (context) => next(context).catch(holdFor),
    brief: (item, context) => briefOf(item, context, documentCharacters),
    async watch(context) {
      const restore = await watchTurn(context);
      // A file error can be ignored here, because `interrupt` then hits the same error and puts the run on hold.
      return () => restore().catch((error: unknown) => void holdFor(error));
    },
    interrupt: (_item, context) => interrupt(context).catch(holdFor),
    close: closeItem,
  }),
);
