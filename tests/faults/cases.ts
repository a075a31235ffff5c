import { describe, expect, it } from "vitest";
import { seededRandom } from "../../lib/random.js";
import { needs } from "../support/services.js";
import { problemsIn } from "./checker.js";
import type { Fault } from "./faults.js";
import { Unavailable } from "./machine.js";
import { openRig, type Setting } from "./rig.js";

/** CI always takes the same moments, so that it fails only for a change. */
const QUICK_SEED = process.env.FAULT_SEED || "1";

/** A test that stages the faults one after another on one run, resumes it, and checks every promise. */
export function survives(title: string, setting: Setting, faults: Fault[], seed = QUICK_SEED): void {
  describe(`FAULT_SEED=${seed}`, () => {
    needs(setting.ownEngine ? "host" : setting.sandbox);
    if (setting.queue) needs("redis");
    it.skipIf(process.platform !== "linux")(`survives ${title}`, async ({ skip }) => {
      const rig = await openRig(setting, seededRandom(seed, title)).catch((error: unknown) => {
        if (error instanceof Unavailable) skip(error.message);
        throw error;
      });
      for (const fault of faults) await fault(rig);
      expect(problemsIn(await rig.resume())).toEqual([]);
    });
  });
}
