import { z } from "zod";
import { hashBytes } from "../../../lib/hash.js";
import { readLooseJson } from "../../models/replies/loose-json.js";
import type { WorkflowContext, WorkflowEnding } from "../parts.js";
import { setMarks } from "./edit.js";
import { ARCHIVE, BACKLOG, PLANNING, PROGRESS, QUESTION, RESPONSE, STATE } from "./layout.js";
import { appendBlock, firstLine } from "./markdown.js";
import { type Backlog, type Entry, parseBacklog } from "./parse.js";
import { verifyCommandOf } from "./planning.js";
import { questionIn, saidIn } from "./question.js";
import { type StateFiles, stateFilesOf } from "./state-files.js";

/** This file exists only during the worker's turn, so finding it at startup means that the last run was killed. */
const BEFORE_TURN = `${STATE}/.before-turn.json`;

const beforeSchema = z.object({ backlog: z.string(), planning: z.string(), progress: z.string() });
type Before = z.infer<typeof beforeSchema>;

function iceboxOf({ lines, sections }: Backlog): string {
  const frozen = sections.filter(({ priority }) => priority === "icebox");
  const held = frozen.flatMap(({ line, end }) => lines.slice(line, end).map(({ raw }) => raw.trimEnd()));
  return held.filter(Boolean).join("\n");
}

function wordingOf({ lines }: Backlog, { priority, done, line, end }: Entry): string {
  return [priority, done, ...lines.slice(line, end).map(({ raw }) => raw.trim())].join("\n");
}

/**
 * Returns the later text without its new ticks, and reports other edits that only a person may make. New items are
 * allowed.
 */
function compareBacklogs(earlier: string, later: string) {
  const before = parseBacklog(earlier);
  const known = new Map(before.entries.map((entry) => [entry.id, entry]));
  const ticked = parseBacklog(later).entries.filter(({ id, done }) => done && !known.get(id)?.done);
  const markOf = (entry?: Entry): string => (entry ? earlier.slice(...entry.mark) : " ");
  const unticked = setMarks(
    later,
    ticked.filter(({ id }) => known.has(id)).map((entry): [Entry, string] => [entry, markOf(known.get(entry.id))]),
  );
  const after = parseBacklog(unticked);
  const wordings = new Map(after.entries.map((entry) => [entry.id, wordingOf(after, entry)]));
  return {
    ticked,
    unticked,
    iceboxChanged: iceboxOf(before) !== iceboxOf(after),
    itemsChanged: before.entries.some((entry) => wordings.get(entry.id) !== wordingOf(before, entry)),
  };
}

function verifyChanged(earlier: string, later: string): boolean {
  const command = verifyCommandOf(earlier);
  return command !== null && command !== verifyCommandOf(later);
}

/** Archives a text before it is reverted, because a person may have made the edit. */
async function setAside(files: StateFiles, name: string, text: string): Promise<string> {
  const path = `${ARCHIVE}/${name}-set-aside-${hashBytes(text).slice(0, 8)}.md`;
  await files.write(path, text);
  return path;
}

async function readGuarded(files: StateFiles): Promise<Before> {
  const read = async (path: string): Promise<string> => (await files.read(path)) ?? "";
  return { backlog: await read(BACKLOG), planning: await read(PLANNING), progress: await read(PROGRESS) };
}

async function restore(files: StateFiles, before: Before): Promise<string[]> {
  const now = await readGuarded(files);
  const undone: string[] = [];
  const putBack = async (path: string, name: keyof Before, what: string): Promise<void> => {
    const kept = now[name] && ` The changed file is ${await setAside(files, name, now[name])}.`;
    await files.write(path, before[name]);
    undone.push(`${what} changed during the worker's turn, so ${path} was put back.${kept}`);
  };
  const { unticked, iceboxChanged, itemsChanged } = compareBacklogs(before.backlog, now.backlog);
  if (iceboxChanged || itemsChanged) await putBack(BACKLOG, "backlog", iceboxChanged ? "The Icebox" : "An item");
  else if (unticked !== now.backlog) {
    await files.write(BACKLOG, unticked);
    undone.push("The worker's ticks were taken back: an item is ticked when it has passed its checks.");
  }
  if (verifyChanged(before.planning, now.planning)) await putBack(PLANNING, "planning", "The verify command");
  // A model that is asked to add a line often writes the whole file.
  const lines = new Set(now.progress.split(/\r?\n/));
  const earlier = new Set(before.progress.split(/\r?\n/));
  if ([...earlier].some((line) => line.trim() && !lines.has(line))) {
    const added = now.progress.split(/\r?\n/).filter((line) => line.trim() && !earlier.has(line));
    await files.write(PROGRESS, added.length > 0 ? appendBlock(before.progress, added.join("\n")) : before.progress);
  }
  return undone;
}

/** Notes the files that the worker may not change, and gives the function that restores them after its turn. */
export async function watchTurn(context: WorkflowContext): Promise<() => Promise<void>> {
  const files = stateFilesOf(context);
  const before = await readGuarded(files);
  if (!context.unattended) await files.write(BEFORE_TURN, JSON.stringify(before));
  return async () => {
    const undone = await restore(files, before);
    const asked = await files.read(QUESTION);
    const response = await files.read(RESPONSE);
    if (asked !== null && !questionIn(asked)) await files.remove(QUESTION);
    if (response && saidIn(response)) {
      undone.push(`Only a person answers, so ${RESPONSE} was moved to ${await setAside(files, "response", response)}.`);
      await files.remove(RESPONSE);
    }
    if (!context.unattended) await files.remove(BEFORE_TURN);
    if (undone.length > 0) context.report("backlog", false, undone.join("\n"));
  };
}

/**
 * After a kill during a turn, the worker's edits cannot be told from a person's, so the run holds once for a person to
 * check.
 */
export async function reviewInterruptedTurn(context: WorkflowContext): Promise<WorkflowEnding | null> {
  const files = stateFilesOf(context);
  const noted = await files.read(BEFORE_TURN);
  if (noted === null) return null;
  const now = await readGuarded(files);
  const before = beforeSchema.safeParse(readLooseJson(noted, 0)?.value).data ?? now;
  const { ticked, unticked, iceboxChanged } = compareBacklogs(before.backlog, now.backlog);
  const currentId = context.progress().current?.item.id;
  const isCurrent = (entry: Entry | null): boolean =>
    entry !== null && (entry.id === currentId || isCurrent(entry.parent));
  const isOwnTick = ticked.length > 0 && ticked.every(isCurrent);
  if (isOwnTick) await files.write(BACKLOG, unticked);
  const warnings = [
    ...(isOwnTick ? [] : ticked.slice(0, 10).map(({ title }) => `"${firstLine(title, 60)}" was ticked`)),
    ...(iceboxChanged ? ["the Icebox changed"] : []),
  ];
  const earlier = warnings.length > 0 ? [await setAside(files, "backlog", before.backlog)] : [];
  if (verifyChanged(before.planning, now.planning)) {
    warnings.push("the verify command changed");
    earlier.push(await setAside(files, "planning", before.planning));
  }
  await files.remove(BEFORE_TURN);
  if (warnings.length === 0) return null;
  const fix = `If that was not you, restore it from ${earlier.join(" and ")}. The next run takes the files as they are.`;
  return {
    ending: "hold",
    why: `The worker's last turn was cut off, and since it began ${warnings.join(", ")}. ${fix}`,
  };
}
