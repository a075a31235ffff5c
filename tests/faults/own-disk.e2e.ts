import { mkdtempSync, rmSync } from "node:fs";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openLab, shell, solver, stepOf } from "../experiments/run/lab.js";
import { wireText } from "../support/endpoint.js";
import { needs } from "../support/services.js";
import { ownEngine } from "./engine.js";
import { mountSmallDisk, Unavailable, unmountBelow } from "./machine.js";

/** Each is bounded a little above the small disk's size. */
const FILLERS = {
  bytes: "head -c 64m /dev/zero > junk",
  inodes: "mkdir junk && cd junk && touch {1..3000}",
};

describe.each([
  ["host", "bytes"],
  ["bubblewrap", "inodes"],
  ["docker", "bytes"],
] as const)("in the %s sandbox", (sandbox, what) => {
  needs(sandbox);

  it(`agents that use up the disk's ${what} fail, and the one beside them passes`, async ({ skip }) => {
    const lab = await openLab((request, index) => {
      if (wireText(request.messages[1]).includes("task-3")) return solver(request, index);
      return stepOf(request) === 1 ? shell(`echo 42 > answer.txt; ${FILLERS[what]}`) : { text: "Done." };
    }, 3);
    const folder = mkdtempSync("/tmp/faults-");
    const engine = sandbox === "docker" ? ownEngine(`${folder}/engine`) : null;
    onTestFinished(async () => {
      vi.unstubAllEnvs();
      await engine?.close();
      unmountBelow(folder);
      rmSync(folder, { recursive: true, force: true });
    });
    try {
      mountSmallDisk(engine ? `${folder}/engine/data` : `${folder}/temp`);
      await engine?.start();
    } catch (error) {
      if (error instanceof Unavailable) skip(error.message);
      throw error;
    }
    if (engine) vi.stubEnv("DOCKER_HOST", engine.host);
    else vi.stubEnv("TMPDIR", `${folder}/temp`);
    const { rows } = await lab.run({ harness: "baseline", sandbox, image: engine?.image, concurrency: 3 });
    const filled = { passed: false, error: "The agent's work filled the sandbox's disk." };
    expect(rows).toMatchObject([filled, filled, { passed: true }]);
  });
});
