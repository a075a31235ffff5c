/** What a whole trial costs beside a container that does nothing. */
import type Docker from "dockerode";
import { mean, median } from "simple-statistics";
import { loadTasks } from "../../../benchmark/load/load-tasks.js";
import { openSandboxProvider } from "../../../benchmark/trial/sandbox-provider.js";
import { runTrial } from "../../../benchmark/trial/trial.js";
import { loadHarness } from "../../../harness/config/load-harness.js";
import { resolveModel } from "../../../harness/models/resolve.js";
import { OWNER_LABEL } from "../../../harness/sandboxes/docker/container.js";
import { ownerTag } from "../../../harness/sandboxes/owner.js";
import { measure, withFolder } from "./contender.js";
import { steadyMsPerTrial, withEndpoint } from "./endpoint.js";
import { DIALECT, harnessLab, NO_NETWORK } from "./harness-lab.js";
import { COMMANDS, writeTask } from "./workload.js";

export interface Pair {
  trialMs: number;
  bareMs: number;
  /** With the engine's network set-up skipped, as it is for our own containers. */
  leanMs: number;
}

async function timed(work: () => Promise<void>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** No limits, attachment or network. The label lets the next run sweep it up if this one is killed. */
async function bareContainer(docker: Docker, image: string, NetworkDisabled: boolean): Promise<void> {
  const container = await docker.createContainer({
    Image: image,
    Cmd: ["sleep", "600"],
    NetworkDisabled,
    Labels: { [OWNER_LABEL]: ownerTag() },
    HostConfig: { NetworkMode: "none" },
  });
  try {
    await container.start();
  } finally {
    await container.remove({ force: true });
  }
}

/** Means, for the installed command at concurrency 1, where each removal overlaps the next start. */
export async function costInRun(docker: Docker, image: string, rounds: number, perRound: number): Promise<Pair> {
  const trials: number[] = [];
  const bare: number[] = [];
  const lean: number[] = [];
  for (let round = 0; round < rounds; round++) {
    // The first trial only starts the clock.
    const { tally } = await measure(harnessLab(), { image, trials: perRound + 1, commands: COMMANDS, concurrency: 1 });
    trials.push(steadyMsPerTrial(tally, 1));
    for (let index = 0; index < perRound; index++) {
      bare.push(await timed(() => bareContainer(docker, image, false)));
      lean.push(await timed(() => bareContainer(docker, image, true)));
    }
  }
  return { trialMs: mean(trials), bareMs: mean(bare), leanMs: mean(lean) };
}

/** Medians, from creation until the container is gone. It calls the library, as the command would add its start-up. */
export async function costAlone(docker: Docker, image: string, pairs: number): Promise<Pair> {
  const { signal } = new AbortController();
  const { content: harness } = await loadHarness("baseline");
  const setup = { dialect: DIALECT, commands: COMMANDS, inDocker: true };
  const trials: number[] = [];
  const bare: number[] = [];
  const lean: number[] = [];
  await withFolder((folder) =>
    withEndpoint(setup, pairs, async (baseUrl) => {
      const { tasks } = loadTasks([writeTask(folder, COMMANDS, [NO_NETWORK])]);
      const [task] = tasks;
      if (!task) throw new Error("The benchmark's task did not load.");
      const options = { image, signal, hidden: [], onProgress: console.error, onWarning: console.error };
      const sandboxProvider = await openSandboxProvider({ kind: "docker", why: "as asked" }, tasks, options);
      const source = resolveModel("scripted", { baseUrl, retries: 0 });
      const loneTrial = async (): Promise<void> => {
        const model = source.open(0);
        const outcome = await runTrial({
          task,
          harness,
          model,
          sandboxProvider,
          signal,
          contextWindow: null,
          onEvent() {},
        });
        await sandboxProvider.close();
        if (outcome.reward !== 1) throw new Error(`A trial did not pass: ${outcome.error ?? outcome.stopReason}`);
      };
      for (let pair = 0; pair < pairs; pair++) {
        trials.push(await timed(loneTrial));
        bare.push(await timed(() => bareContainer(docker, image, false)));
        lean.push(await timed(() => bareContainer(docker, image, true)));
      }
    }),
  );
  return { trialMs: median(trials), bareMs: median(bare), leanMs: median(lean) };
}
