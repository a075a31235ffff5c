import { appendFileSync, readFileSync, truncateSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { queryStore } from "../../index.js";
import { seededRandom, shuffled } from "../../lib/random.js";
import { fill, until } from "./machine.js";
import { type Moment, says, sitting, TASKS_PER_FAULT } from "./moments.js";
import { CONCURRENCY, type Rig } from "./rig.js";
import { BAD_ANSWERS, type Meddler, STEPS } from "./seller.js";

/** Runs a few more tasks, and does them some harm. What was broken is mended before it returns. */
export type Fault = (rig: Rig) => Promise<void>;
export type BadAnswer = keyof typeof BAD_ANSWERS;

const SILENCE_SECONDS = 2;
/** Long enough for a worker to hear that it is to stop. */
const NEWS_MS = 1000;
/** The first try, and the default `--retries`. */
const TRIES = 3;

/** Workers keep what their coordinator could not take. */
const lostWithCoordinator = (rig: Rig): number => (rig.redis ? 0 : CONCURRENCY);

export const killCoordinator =
  (moment: Moment): Fault =>
  async (rig) => {
    rig.inFlight += lostWithCoordinator(rig);
    expect(await sitting(rig, moment, (run) => run.kill("SIGKILL"))).toMatchObject({ code: null });
  };

/** `half-written` is what a kill leaves. `cut back` is a power cut, which takes what DuckDB may have read already. */
export const tearJournal =
  (how: "half-written" | "cut back"): Fault =>
  async (rig) => {
    await killCoordinator("call")(rig);
    await queryStore(rig.store, "SELECT 1");
    const bytes = readFileSync(rig.journal);
    const start = bytes.lastIndexOf(10, -2) + 1;
    const cut = start + 1 + rig.below(bytes.length - start - 1);
    if (how === "cut back" && bytes.includes('"type":"reply"', start)) rig.inFlight++;
    if (how === "cut back") truncateSync(rig.journal, cut);
    else appendFileSync(rig.journal, Buffer.concat([bytes.subarray(start, cut), Buffer.alloc(rig.below(2) * 100)]));
  };

export const killWorker =
  (moment: Moment): Fault =>
  async (rig) => {
    rig.inFlight += CONCURRENCY / (rig.setting.queue?.workers ?? 1);
    const ended = await sitting(rig, moment, async () => {
      const [worker] = rig.workers.splice(rig.below(rig.workers.length), 1);
      worker.kill("SIGKILL");
      await worker.ended;
      rig.hire();
    });
    expect(ended).toMatchObject({ code: 0 });
  };

/** Whether it comes back with its data is the rig's setting. No call may be lost by it. */
export const killRedis =
  (moment: Moment): Fault =>
  async (rig) => {
    let back: Promise<void> | undefined;
    const before = rig.records().length;
    const ended = await sitting(rig, moment, async (run) => {
      // Work left by a killed coordinator can bring the moment about early, and a run refuses to begin with no Redis.
      await until("the coordinator has begun", () => rig.records().length > before);
      const noticed = says(run, /Redis at .* is failing/);
      await rig.redis?.kill();
      // Not awaited, so that replies arrive while it is away.
      back = noticed.then(() => rig.redis?.restart());
    });
    await back;
    expect(ended, ended.stderr).toMatchObject({ code: 0 });
  };

export const killContainers =
  (moment: Moment): Fault =>
  async (rig) => {
    let killed = 0;
    await sitting(rig, moment, () =>
      until("a container is killed", async () => {
        for (const container of await rig.containers()) await container.kill().then(() => killed++, String);
        return killed > 0;
      }),
    );
  };

/** It comes back while the run goes on, or only after the run has given up. */
export const killEngine =
  (moment: Moment, back: "at once" | "later"): Fault =>
  async (rig) => {
    const { engine } = rig;
    if (!engine) throw new Error("Only an engine of the rig's own may be killed.");
    await sitting(rig, moment, async () => {
      await engine.kill();
      if (back === "at once") await engine.restart();
    });
    if (back === "later") await engine.restart();
  };

export const fillStoreDisk =
  (moment: Moment): Fault =>
  async (rig) => {
    let free = () => {};
    rig.inFlight += lostWithCoordinator(rig);
    const ended = await sitting(rig, moment, () => {
      free = fill(rig.storeDisk, "bytes");
    });
    free();
    expect(ended).toMatchObject({ code: 1, stderr: expect.stringMatching(/disk is full.*Free some space/s) });
  };

/** One task's first reply is still to come when the coordinator gives up, and its worker must keep it. */
export const fillStoreUnderSlowCall: Fault = async (rig) => {
  rig.addTasks(TASKS_PER_FAULT);
  const run = rig.start();
  let free: (() => void) | undefined;
  const meddler: Meddler = async () => {
    if (free) return;
    free = fill(rig.storeDisk, "bytes");
    await run.ended;
    await sleep(NEWS_MS);
  };
  rig.seller.meddlers.add(meddler);
  expect(await run.ended).toMatchObject({ code: 1, stderr: expect.stringMatching(/disk is full/) });
  rig.seller.meddlers.delete(meddler);
  free?.();
};

export const fillTempDisk =
  (moment: Moment, what: "bytes" | "inodes" = "bytes"): Fault =>
  async (rig) => {
    let free = () => {};
    const before = rig.records().length;
    await sitting(rig, moment, () => {
      free = fill(rig.sandboxDisk, what);
    });
    free();
    const results = rig
      .records()
      .slice(before)
      .filter((record) => record.type === "result");
    expect(results.filter(({ outcome }) => outcome.fault === "harness")).toEqual([]);
  };

/** The disk stays full until the run says that it is pausing, and the run then ends whole with no resume. */
export const pauseForRoom: Fault = async (rig) => {
  rig.addTasks(TASKS_PER_FAULT);
  let freed: Promise<void> | undefined;
  const { stdout, stderr } = await sitting(rig, "result", (run) => {
    freed = says(run, /Pausing .* disk is full/).then(fill(rig.sandboxDisk, "bytes"));
  });
  await freed;
  expect(stderr).toMatch(/Pausing/);
  expect(JSON.parse(stdout).arms).toMatchObject([{ ungraded: 0 }, { ungraded: 0 }]);
};

/** Every form of each kind once, at calls that the seed picks. Then one call fails until its trial is given up. */
export const answerBadly =
  (...kinds: BadAnswer[]): Fault =>
  async (rig) => {
    const tasks = rig.addTasks(TASKS_PER_FAULT);
    const due = new Map<string, (typeof BAD_ANSWERS)[BadAnswer][number][]>();
    const plan = (answers: (typeof BAD_ANSWERS)[BadAnswer][number][]) => {
      const key = `${rig.pick(tasks)} ${1 + rig.below(STEPS)}`;
      due.set(key, [...(due.get(key) ?? []), ...answers]);
    };
    for (const kind of kinds) for (const answer of BAD_ANSWERS[kind]) plan([answer]);
    if (kinds[0] !== "silence") plan(Array(TRIES).fill(BAD_ANSWERS[kinds[0]][0]));
    const meddler: Meddler = ({ task, step }) => due.get(`${task} ${step}`)?.shift();
    const { timeout } = rig;
    if (kinds.includes("silence")) rig.timeout = SILENCE_SECONDS;
    rig.seller.meddlers.add(meddler);
    const { stderr } = await rig.start().ended;
    rig.seller.meddlers.delete(meddler);
    rig.timeout = timeout;
    expect([...due.values()].flat(), stderr).toEqual([]);
  };

/** Runs nothing itself. From now until the last resume, one call in eight fails, whatever else is going wrong. */
export const flakyEndpoint: Fault = async (rig) => {
  const { silence: _, ...quick } = BAD_ANSWERS;
  // A stream of its own, as calls come in no fixed order and must not move the other faults' moments.
  const random = seededRandom(rig.random());
  rig.seller.noise = () => (random() < 1 / 8 ? shuffled(Object.values(quick).flat(), random)[0] : undefined);
};
