import { lstatSync, statSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { z } from "zod";
import { InputError } from "../../lib/errors.js";
import { readStored, realPath, stateFolder, writeJson } from "../folder.js";

/** When each sandbox on the folder opened and closed, in milliseconds. A killed one has no end until the next command. */
const timesSchema = z.array(z.object({ from: z.number(), to: z.number().nullable() }));

const timesPath = (directory: string): string => join(stateFolder(directory), "sandbox-times.json");
const readTimes = (directory: string): z.output<typeof timesSchema> =>
  readStored(timesPath(directory), timesSchema) ?? [];

export const guardedListPath = (directory: string): string => join(stateFolder(directory), "guarded.json");

export function recordOpened(directory: string): void {
  writeJson(timesPath(directory), [...readTimes(directory), { from: Date.now(), to: null }]);
}

export function recordClosed(directory: string): void {
  writeJson(
    timesPath(directory),
    readTimes(directory).map(({ from, to }) => ({ from, to: to ?? Date.now() })),
  );
}

/** Refuses a config file that changed while a sandbox could write it. No program can set a file's ctime. */
export function refuseModelWritten(given: string): void {
  const path = join(realPath(dirname(given)), basename(given));
  const changes = [lstatSync(path).ctimeMs, statSync(path).ctimeMs];
  for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder)) {
    const isSuspect = readTimes(folder).some(({ from, to }) => changes.some((at) => at >= from && at <= (to ?? at)));
    if (!isSuspect || readStored(guardedListPath(folder), z.array(z.string()))?.includes(relative(folder, path)))
      continue;
    const isOpen = readTimes(folder).at(-1)?.to === null;
    const when = isOpen ? " once the run there has ended" : "";
    throw new InputError(
      `A model could have written ${path}, which decides where keys are sent. Read it, and if it is yours save it again or touch it${when}.`,
    );
  }
}
