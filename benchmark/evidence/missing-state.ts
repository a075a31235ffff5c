import { posix } from "node:path";
import { containsAny } from "../../lib/files/content.js";
import type { Task } from "../task.js";
import { namesOf } from "./change.js";
import { isInGitFolder } from "./manifest.js";
import { isScratch, isWithin } from "./outside.js";
import { ARTIFACTS_FOLDER, entryOf, outsideArtifacts, type StoredWork } from "./restore.js";

export const NO_STORED_WORK = "Its work was not stored: the agent never finished, or an earlier release ran it.";
export const OTHER_START = "The task's instruction or environment is not what the agent was given.";

/** Whether the task or the agent's work refers to a scratch file, so that a grade may depend on it. */
function referenceCheck(task: Task, { manifest, read }: StoredWork): (path: string) => boolean {
  const work = (manifest.change?.files ?? [])
    .filter(({ path }) => !isInGitFolder(path))
    .map(({ content }) => (content && read(content)) || "");
  return (path) => {
    // The folder may be spelled as a variable, or be joined to the name by code.
    const spellings = ["/", '"', "'"].map((before) => before + posix.basename(path));
    const inFull = path.replace(/^\/(root|home(\/[^/.][^/]*)?)(?=\/\.)/, "");
    return (
      spellings.some((one) => task.instruction.includes(one)) ||
      task.files.tests().some((file) => containsAny(file, spellings)) ||
      work.some((text) => text.includes(inFull))
    );
  };
}

/** The places outside the work directory that changed, were not stored, and could matter to a grader. */
function lostPlaces(task: Task, work: StoredWork): string[] {
  const stored = outsideArtifacts(work.manifest).map(({ path }) => path);
  const isStored = (place: string): boolean =>
    stored.some((path) => path === place || (isWithin(place, ARTIFACTS_FOLDER) && isWithin(path, place)));
  const lost = (work.manifest.change?.outside ?? []).filter((place) => !isStored(place));
  if (!lost.some(isScratch)) return lost;
  const isReferredTo = referenceCheck(task, work);
  return lost.filter((place) => !isScratch(place) || isReferredTo(place));
}

/** What a sandbox that is restored from the stored work would lack, in sentences. */
export function missingState(task: Task, work: StoredWork): string[] {
  const { change, cuts } = work.manifest;
  const cutReasons = cuts.filter(({ part }) => part === "change").map(({ reason }) => reason);
  if (!change) return cutReasons.length > 0 ? cutReasons : [NO_STORED_WORK];
  const written = [...change.files.filter(({ status }) => status !== "deleted"), ...outsideArtifacts(work.manifest)];
  const damaged = written.filter((file) => (file.content || cutReasons.length === 0) && !entryOf(file, work.read));
  const lost = lostPlaces(task, work).map((path) => ({ path }));
  return [
    ...cutReasons,
    damaged.length > 0 && `The stored copy of ${namesOf(damaged)} is missing or damaged.`,
    change.leftProcess && "The agent left a process running.",
    lost.length > 0 && `The agent changed ${namesOf(lost)}, outside the work directory, and that is not stored.`,
    (task.compose?.services.length ?? 0) > 1 && "The state of the task's other services is not stored.",
  ].filter((reason) => reason !== false);
}
