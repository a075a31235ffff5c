import { inMemory, totalSize } from "../../lib/files/content.js";
import type { FileEntry, TreeFile } from "../../lib/files/tree.js";
import { hashJson } from "../../lib/hash.js";
import { LIMITS, shownLimit } from "../../lib/input/limits.js";
import type { GraderRun, GradingObserver } from "../grading/grade.js";
import type { Task } from "../task.js";
import { type Cut, type EvidenceManifest, type Keep, loadedFile, type StoredGrader, storedFile } from "./manifest.js";

/** Gathers what a task's grader is, and what it printed and reported. */
export interface GradingRecorder extends Pick<GradingObserver, "onGraderRun"> {
  /** Adds to `cuts` if the output is not whole. */
  pack(keep: Keep, cuts: Cut[]): Pick<EvidenceManifest, "graderOutput" | "ctrf" | "grader">;
}

export function graderSettingsHash({ user, env, collect, separate }: Task["verifier"]): string {
  return hashJson({ user, env, collect, artifacts: separate?.artifacts, image: separate?.environment.image?.name });
}

/** Null if they are too large to keep with every run, or have changed on disk since the task was loaded. */
function loadTests(tests: readonly TreeFile[]): FileEntry[] | null {
  try {
    return totalSize(tests) > LIMITS.graderBytes ? null : tests.map((file) => inMemory(file));
  } catch {
    return null;
  }
}

/** Null where the files alone could not grade the trial again, or cannot be kept. */
function packGrader({ steps, verifier, files, protectedGlobs }: Task, keep: Keep): StoredGrader | null {
  if (steps || verifier.testsInImage) return null;
  const tests = loadTests(files.tests());
  if (!tests) return null;
  return {
    files: tests.map((file) => storedFile(loadedFile(file), keep)),
    timeoutSeconds: verifier.timeoutSeconds,
    protectedGlobs,
    settings: graderSettingsHash(verifier),
  };
}

export function recordGrading(task: Task): GradingRecorder {
  /** By each step's verifier, so that a second run of a grader replaces the first. */
  const graderRuns = new Map<Task["verifier"], GraderRun>();
  return {
    onGraderRun: (part, run) => void graderRuns.set(part.verifier, run),
    pack(keep, cuts) {
      const runs = [...graderRuns.values()];
      if (runs.some(({ isCut }) => isCut)) {
        const reason = `The grader's output is cut in the middle, at the limit of ${shownLimit("graderBytes")}.`;
        cuts.push({ part: "graderOutput", reason });
      }
      const outputs = runs.map(({ output }, at) => (task.steps ? `== ${task.steps[at]?.name} ==\n${output}` : output));
      const ctrf = runs.length === 1 ? runs[0]?.ctrf : null;
      return {
        graderOutput: runs.length > 0 ? keep(Buffer.from(outputs.join("\n"))) : null,
        ctrf: ctrf ? keep(Buffer.from(ctrf)) : null,
        grader: packGrader(task, keep),
      };
    },
  };
}
