import { cutFinished } from "../../harness/workflow/backlog/edit.js";
import { decodeExactly, encodeLike } from "../../harness/workflow/backlog/encoding.js";
import { BACKLOG, BACKLOG_ARCHIVE } from "../../harness/workflow/backlog/layout.js";
import { appendBlock } from "../../harness/workflow/backlog/markdown.js";
import { InputError } from "../../lib/errors.js";
import { hashBytes } from "../../lib/hash.js";
import { readProjectFile, requireFolder, writeProjectFile } from "./project-files.js";

/** Moves the sections whose items are all ticked to the archive. `archived` has their titles; `file` is in the folder. */
export async function archiveBacklog(directory: string): Promise<{ archived: string[]; file: string | null }> {
  requireFolder(directory);
  const bytes = readProjectFile(directory, BACKLOG);
  if (!bytes) throw new InputError(`${directory} has no ${BACKLOG}. \`work init\` makes one.`);
  const { rest, finished } = cutFinished(decodeExactly(bytes, BACKLOG));
  if (finished.length === 0) return { archived: [], file: null };
  const stored = readProjectFile(directory, BACKLOG_ARCHIVE);
  const archive = stored ? decodeExactly(stored, BACKLOG_ARCHIVE) : "# Finished\n";
  // The archive is written before the backlog. If the process is killed in between, the mark stops the next call from
  // archiving the same sections again.
  const mark = `<!-- archived ${hashBytes(bytes)} -->`;
  if (!archive.trimEnd().endsWith(mark)) {
    const longer = [...finished.map(({ text }) => text.trimEnd()), mark].reduce(appendBlock, archive);
    writeProjectFile(directory, BACKLOG_ARCHIVE, encodeLike(longer, stored ?? bytes));
  }
  writeProjectFile(directory, BACKLOG, encodeLike(rest, bytes));
  return { archived: finished.map(({ title }) => title), file: BACKLOG_ARCHIVE };
}
