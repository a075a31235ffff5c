import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import { messageOf } from "../../lib/errors.js";
import { LIMITS, shownLimit } from "../../lib/input/limits.js";
import type { GradingObserver } from "../grading/grade.js";
import type { Task } from "../task.js";
import type { SandboxProvider } from "../trial/sandbox-provider.js";
import { artifactFiles, handoverHash, packArtifacts, readArtifacts } from "./artifacts.js";
import {
  type CapturedChange,
  captureChange,
  type Difference,
  isShown,
  namesOf,
  type Snapshot,
  takeSnapshot,
} from "./change.js";
import { recordGrading } from "./grading.js";
import { filesIn } from "./listing.js";
import {
  type ChangedFile,
  type Cut,
  type EvidenceManifest,
  type Keep,
  type LoadedFile,
  type PackedEvidence,
  startPacking,
  storedFile,
} from "./manifest.js";
import { thoseThatFit } from "./read-files.js";
import { startHash, startingContents } from "./starting-files.js";
import { unifiedDiff } from "./unified-diff.js";

/** Gathers one trial's evidence. Whatever goes wrong in here becomes a cut, and never changes the trial's grade. */
export interface EvidenceRecorder extends GradingObserver {
  beforeWork(sandbox: Sandbox): Promise<void>;
  afterWork(): Promise<void>;
  /** Undefined if the agent's work never ended. It may open a sandbox, so call it once the trial's own is closed. */
  pack(): Promise<PackedEvidence | undefined>;
}

function changedFile({ path, before, after }: Difference, { contents }: CapturedChange, keep: Keep): ChangedFile {
  if (!after) return { ...storedFile({ ...before, bytes: undefined }, keep), status: "deleted" };
  const file = storedFile({ ...after, bytes: contents.get(path) }, keep);
  return { ...file, status: before ? "modified" : "added", modified: after.modified };
}

export function recordEvidence(task: Task, sandboxProvider: SandboxProvider, signal: AbortSignal): EvidenceRecorder {
  const cuts: Cut[] = [];
  const grading = recordGrading(task);
  let sandbox: Sandbox | undefined;
  let start: Snapshot | undefined;
  let change: CapturedChange | undefined;
  let artifacts: LoadedFile[] = [];
  let handover: string | undefined;
  let hasWorked = false;

  const orCut = <Value>(part: Cut["part"], what: string, work: Promise<Value>): Promise<Value | undefined> =>
    work.catch((error: unknown) => {
      signal.throwIfAborted();
      cuts.push({ part, reason: `${what} could not be read: ${messageOf(error)}` });
      return undefined;
    });

  async function packChange(captured: CapturedChange, { workspace }: Snapshot, keep: Keep) {
    const { contents, outside, leftProcess, problems } = captured;
    const oldFiles = captured.differences.filter(isShown).flatMap(({ before }) => before ?? []);
    const reading = startingContents(task, thoseThatFit(oldFiles, LIMITS.changeBytes), sandboxProvider, signal);
    const old = (await orCut("diff", "The starting files", reading)) ?? new Map<string, Buffer>();
    const isOnlyTouched = ({ path, before, after }: Difference): boolean =>
      before?.mode === after?.mode && old.has(path) && contents.get(path)?.equals(old.get(path) as Buffer) === true;
    const differences = captured.differences.filter((difference) => !isOnlyTouched(difference));
    const { text, omitted } = unifiedDiff(
      differences.filter(isShown).map(({ path, before, after }) => ({
        path,
        before: before && { ...before, bytes: old.get(path) },
        after: after && { ...after, bytes: contents.get(path) },
      })),
    );
    const notes: Cut[] = problems.map((reason) => ({ part: "change", reason }));
    if (omitted.length > 0) {
      const names = namesOf(omitted.map((path) => ({ path })));
      notes.push({
        part: "diff",
        reason: `The diff, whose limit is ${shownLimit("diffBytes")}, is cut: it lacks the lines of ${names}.`,
      });
    }
    cuts.push(...notes);
    // The diff also travels alone, in SQL and in exports, so it says itself that it is not whole.
    const diff = keep(Buffer.from(text + notes.map(({ reason }) => `[... ${reason} ...]\n`).join("")));
    const files = differences.map((difference) => changedFile(difference, captured, keep));
    return { files, diff, start: startHash(task, filesIn(workspace)), outside, leftProcess };
  }

  return {
    async beforeWork(opened) {
      // A task with steps has one change, from before its first step to after its last.
      if (sandbox) return;
      sandbox = opened;
      start = await orCut("change", "The work directory", takeSnapshot(opened, task.instruction, signal));
    },
    async afterWork() {
      hasWorked = true;
      if (sandbox && start) change = await orCut("change", "The change", captureChange(sandbox, start, signal));
    },
    async onCollected(part, opened, collected) {
      const { artifacts: named = [], separate } = part.verifier;
      const usedDefault = change?.outside.some((path) => path.startsWith("/logs/artifacts")) ?? false;
      handover = separate && handoverHash(part);
      if (separate) artifacts = artifactFiles(collected);
      else if (named.length > 0 || usedDefault) {
        const reading = readArtifacts(part, opened, signal);
        artifacts = (await orCut("artifacts", "The artifacts", reading)) ?? [];
      }
    },
    onGraderRun: grading.onGraderRun,
    async pack() {
      if (!hasWorked) return undefined;
      const { keep, packed } = startPacking();
      const manifest: EvidenceManifest = {
        change: change && start ? await packChange(change, start, keep) : null,
        artifacts: packArtifacts(artifacts, keep, cuts),
        handover,
        ...grading.pack(keep, cuts),
        cuts,
      };
      return packed(manifest);
    },
  };
}
