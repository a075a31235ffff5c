import { hashBytes } from "../../../lib/hash.js";
import type { Closed, Current } from "../items/progress.js";
import type { WorkflowContext } from "../parts.js";
import { changesBetween, takeSnapshot } from "../tree/snapshot.js";
import { tick } from "./edit.js";
import { BACKLOG, HANDOVER, PROGRESS, STATE } from "./layout.js";
import { appendBlock, firstLine, quoted } from "./markdown.js";
import { openItems, parseBacklog } from "./parse.js";
import { stateFilesOf } from "./state-files.js";

const MAX_FILES = 12;
const OUR_LINE = /^.*<!-- closed \w+ -->.*\r?\n?/gm;

/**
 * Marks an item as closed. The same text can be added to the backlog again, so the hash includes the starting snapshot.
 */
export const closingMark = ({ item, start }: Current): string =>
  `<!-- closed ${hashBytes(`${item.id}\0${start.id}`).slice(0, 8)} -->`;

function progressEntry({ item, attempts, remarks, files }: Closed, mark: string, report: string): string {
  const changed = files.filter((path) => !path.startsWith(`${STATE}/`));
  const more = changed.length > MAX_FILES ? ", and more" : "";
  return [
    `- ${item.id}: ${item.title} (${attempts === 1 ? "1 attempt" : `${attempts} attempts`}) ${mark}`,
    ...(changed.length > 0 ? [`  Files: ${changed.slice(0, MAX_FILES).join(", ")}${more}`] : []),
    ...remarks.map((remark) => `  Compromise: ${firstLine(remark, 300)}`),
    ...(report ? [quoted(firstLine(report, 300), "  ")] : []),
  ].join("\n");
}

/**
 * Updates the handover, progress and backlog files. The tick is written last, so a tick with no mark in the progress
 * file was made by a person. Each write is safe to repeat.
 */
export async function closeItem(closed: Closed, context: WorkflowContext): Promise<void> {
  const files = stateFilesOf(context);
  const current = context.progress().current as Current;
  const mark = closingMark(current);
  const { paths } = changesBetween(current.start, await takeSnapshot(context.workspace.sandbox));
  const backlog = await files.read(BACKLOG);
  const ticked = tick(backlog ?? "", closed.item.id);
  const report = closed.report.trim();

  const handover = (await files.read(HANDOVER)) ?? "";
  if (!handover.includes(mark)) {
    const written = paths.includes(HANDOVER) ? handover.replace(OUR_LINE, "").trimEnd() : "";
    const next = openItems(parseBacklog(ticked))[0];
    const status = `Last finished: ${closed.item.title}. Next: ${next ? firstLine(next.title, 72) : "nothing is open"}.`;
    const notes = written || `# Handover\n\n${report}`.trimEnd();
    await files.write(HANDOVER, appendBlock(notes, `${status} ${mark}`));
  }
  const progress = (await files.read(PROGRESS)) ?? "# Progress\n";
  if (!progress.includes(mark))
    await files.write(
      PROGRESS,
      appendBlock(progress, progressEntry(closed, mark, paths.includes(PROGRESS) ? "" : report)),
    );
  if (backlog !== null && ticked !== backlog) await files.write(BACKLOG, ticked);
}
