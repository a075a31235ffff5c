import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type Docker from "dockerode";
import type { Ended } from "../support/cli.js";
import { until } from "./machine.js";
import type { Rig, Started } from "./rig.js";
import { type Meddler, STEPS } from "./seller.js";

export const TASKS_PER_FAULT = 3;
/** Fewer than one sibling group writes, so that calls are still to come at each of them. */
const EARLY_RECORDS = 20;

/** At the endpoint's nth call, the journal's nth record, a grader's run or the first result. The seed gives n. */
export type Moment = "call" | "record" | "grading" | "result";
export type Strike = (run: Started) => unknown;

/** Resolves when the command prints this from now on, or ends. */
export function says(run: Started, words: RegExp): Promise<unknown> {
  let heard = "";
  return new Promise((resolve) => {
    run.stderr?.on("data", (text) => {
      heard += text;
      if (words.test(heard)) resolve(null);
    });
    void run.ended.then(resolve);
  });
}

/** Whether it ran and succeeded. A container may be ending, and then it did not. */
async function succeeds(container: Docker.Container, script: string): Promise<boolean> {
  try {
    const exec = await container.exec({ Cmd: ["bash", "-c", script], AttachStdout: true });
    for await (const _ of await exec.start({}));
    return (await exec.inspect()).ExitCode === 0;
  } catch {
    return false;
  }
}

/** Makes the graders of the sandboxes now at work wait. It goes by the files that the rig's grader looks for. */
async function holdGraders(rig: Rig) {
  const containers = await rig.containers();
  const everywhere = (script: string) => Promise.all(containers.map((container) => succeeds(container, script)));
  const workdirs = readdirSync(rig.temp)
    .flatMap((scratch) => ["app", "root/app"].map((path) => join(rig.temp, scratch, path)))
    .filter((workdir) => {
      try {
        writeFileSync(join(workdir, "hold"), "");
        return true;
      } catch {
        return false;
      }
    });
  await everywhere(": > hold");
  return {
    isHeld: async () =>
      workdirs.some((workdir) => existsSync(join(workdir, "held"))) || (await everywhere("[ -e held ]")).includes(true),
    async release() {
      for (const workdir of workdirs) rmSync(join(workdir, "hold"), { force: true });
      await everywhere("rm -f hold");
    },
  };
}

/** Runs some new tasks, strikes once in their midst, and waits for the command to end, however it does. */
export async function sitting(rig: Rig, moment: Moment, strike: Strike): Promise<Ended> {
  const [first] = rig.addTasks(TASKS_PER_FAULT);
  // A container's processes end with it. Those of a local sandbox have to be found.
  if (moment !== "grading" && rig.setting.sandbox !== "docker") rig.seller.untidy.add(first);
  const nthCall = 1 + rig.below(TASKS_PER_FAULT * STEPS - 1);
  const before = rig.records().length;
  const nthRecord = 1 + rig.below(EARLY_RECORDS);
  const run = rig.start();
  let [calls, over] = [0, false];
  let struck: Promise<unknown> | undefined;
  const now = (act: Strike = strike) => {
    struck ??= Promise.resolve(run).then(act);
    return struck.catch(() => {});
  };
  const written = () => rig.records().slice(before);
  const isDue = () =>
    (moment === "record" && written().length >= nthRecord) ||
    (moment === "result" && written().some(({ type }) => type === "result"));

  const meddler: Meddler = async ({ step }) => {
    calls++;
    if (moment === "grading") {
      if (step < STEPS || struck) return;
      const holding = holdGraders(rig);
      void now(async () => {
        const graders = await holding;
        await until("a grader waits", async () => over || (await graders.isHeld()));
        if (over) throw new Error("No grader was held.");
        await strike(run);
        await graders.release();
      });
      await holding;
    } else if (struck || isDue() || (moment === "call" && calls === nthCall)) await now();
  };
  rig.seller.meddlers.add(meddler);
  if (moment === "record" || moment === "result")
    void until("the record is written", () => over || isDue()).then(() => over || now());
  const ended = await run.ended;
  over = true;
  rig.seller.meddlers.delete(meddler);
  if (!struck) throw new Error(`The run ended before the fault, with ${ended.code}:\n${ended.stderr}`);
  await struck;
  return ended;
}
