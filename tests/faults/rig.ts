import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { forceRemove, OWNER_LABEL } from "../../harness/sandboxes/docker/container.js";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { ownerTag } from "../../harness/sandboxes/owner.js";
import type { SandboxKind } from "../../harness/sandboxes/registry.js";
import { queryStore } from "../../index.js";
import type { Random } from "../../lib/random.js";
import type { JournalRecord } from "../../store/journal/records.js";
import { journalPath } from "../../store/paths.js";
import { type Ended, startCli } from "../support/cli.js";
import { writeFiles, writeTask } from "../support/files.js";
import { startRedis } from "../support/redis.js";
import { TEST_IMAGE } from "../support/services.js";
import type { Evidence } from "./checker.js";
import { ownEngine } from "./engine.js";
import { kill, mountSmallDisk, processesNaming, unmountBelow } from "./machine.js";
import { openSeller } from "./seller.js";

export interface Setting {
  sandbox: SandboxKind;
  smallDisks?: boolean;
  ownEngine?: boolean;
  /** With it the trials run on workers, which share `CONCURRENCY`. */
  queue?: { workers: 1 | 2; persist: boolean };
  /** Another rig's. */
  store?: string;
  name?: string;
}

export type Rig = Awaited<ReturnType<typeof openRig>>;
export type Started = ReturnType<typeof startCli>;

/** They make the same requests, so one of each pair is bought and the other is shared. */
const HARNESSES = ["baseline", "loop-breaker"];
export const CONCURRENCY = 2;

/** Like many graders, it needs room to work, and says 0 unless all goes well. A file named `hold` makes it wait. */
const GRADER = `#!/bin/bash
echo 0 > "$VERIFIER_DIR/reward.txt"
if [ -e hold ]; then : > held; while [ -e hold ]; do sleep 0.05; done; fi
cp answer.txt copy.txt 2>/dev/null && [ "$(<copy.txt)" = 42 ] && echo 1 > "$VERIFIER_DIR/reward.txt"
`;

/** A run, its endpoint, and a folder that holds all that it makes. */
export async function openRig(setting: Setting, random: Random) {
  // No space in it: sandboxes would go elsewhere.
  const folder = realpathSync(mkdtempSync("/tmp/faults-"));
  const [temp, storeDisk] = [join(folder, "temp"), join(folder, "disk")];
  const { sandbox, name = "run", store = join(storeDisk, "store") } = setting;
  const seller = await openSeller();
  const engine = setting.ownEngine ? ownEngine(join(folder, "engine")) : null;
  const docker = engine?.docker ?? (sandbox === "docker" ? await connectDocker() : null);
  const redis = setting.queue ? await startRedis(setting.queue) : null;
  const workers: Started[] = [];
  const children: Started[] = [];
  const tasks: string[] = [];
  let crash: string | undefined;

  async function containers() {
    const owners = children.map(({ pid }) => ownerTag().replace(/\d+$/, String(pid)));
    const all = (await docker?.listContainers({ all: true, filters: { label: [OWNER_LABEL] } })) ?? [];
    return all.flatMap(({ Id, Labels }) =>
      docker && owners.includes(Labels[OWNER_LABEL]) ? docker.getContainer(Id) : [],
    );
  }

  onTestFinished(async () => {
    for (const child of children) child.kill("SIGKILL");
    await Promise.all(children.map(({ ended }) => ended));
    await Promise.all([seller.close(), redis?.close()]);
    if (engine) await engine.close();
    else await Promise.all((await containers()).map(forceRemove));
    for (const { pid } of processesNaming(folder)) kill(pid);
    unmountBelow(folder);
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    if (crash) throw new Error(crash);
  });
  for (const disk of [temp, storeDisk]) (setting.smallDisks ? mountSmallDisk : mkdirSync)(disk);
  const sandboxDisk = engine ? join(folder, "engine", "data") : temp;
  if (engine && setting.smallDisks) mountSmallDisk(sandboxDisk);
  await engine?.start();

  const place = ["--sandbox", sandbox, ...(docker ? ["--image", engine?.image ?? TEST_IMAGE] : [])];
  const journal = journalPath(store, name);
  const launch = (args: string[]): Started => {
    const child = startCli(args, folder, { TMPDIR: `${temp}/`, ...(engine && { DOCKER_HOST: engine.host }) });
    children.push(child);
    return child;
  };
  const records = (): JournalRecord[] =>
    (existsSync(journal) ? readFileSync(journal, "utf8") : "")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));

  const rig = {
    setting,
    random,
    folder,
    temp,
    sandboxDisk,
    storeDisk,
    store,
    name,
    journal,
    seller,
    engine,
    redis,
    workers,
    launch,
    records,
    containers,
    /** Each fault adds the calls that it can have cut off. */
    inFlight: 0,
    /** Seconds of silence after which a call is given up. */
    timeout: 600,
    /** From 0 to one less than `count`. */
    below: (count: number) => Math.floor(random() * count),
    pick: <Item>(items: readonly Item[]) => items[rig.below(items.length)],
    /** More tasks extend the run, so that each fault meets work under way. */
    addTasks(count: number): string[] {
      const added = Array.from({ length: count }, (_, index) => `task-${tasks.length + index + 1}`);
      for (const task of added) writeTask(join(folder, "tasks", task), { "tests/test.sh": GRADER });
      tasks.push(...added);
      return added;
    },
    /** Starts as many workers as are missing. */
    hire(): void {
      const count = setting.queue?.workers ?? 0;
      while (redis && workers.length < count) {
        const worker = launch(["worker", "--queue", redis.url, "--concurrency", String(CONCURRENCY / count), ...place]);
        workers.push(worker);
        // The run would wait ten minutes for another.
        void worker.ended.then(({ stderr }) => {
          if (!workers.includes(worker) || worker.killed) return;
          crash = `A worker ended unasked:\n${stderr}`;
          for (const child of children) child.kill("SIGKILL");
        });
      }
    },
    /** Starts the run, or resumes it. */
    start(): Started {
      const profile = { baseUrl: seller.url, apiKeyEnv: null, timeout: rig.timeout };
      writeFiles(folder, { "harness-lab.config.json": { profiles: { lab: profile } } });
      rig.hire();
      return launch([
        ...["run-benchmark", "--json", "--tasks", "tasks", "--store", store, "--name", name, "--model", "lab/solver"],
        ...HARNESSES.flatMap((harness) => ["--harness", harness]),
        ...(redis ? ["--queue", redis.url] : ["--concurrency", String(CONCURRENCY), ...place]),
      ]);
    },
    /** Resumes with nothing in its way. */
    async resume(): Promise<Evidence> {
      seller.noise = () => undefined;
      return rig.evidence(await rig.start().ended);
    },
    async evidence({ code, stdout, stderr }: Ended): Promise<Evidence> {
      if (code !== 0) throw new Error(`The run exited with ${code}:\n${stderr}`);
      for (const worker of workers.splice(0)) {
        // One that is still starting has nothing to tidy, and no handler yet.
        worker.kill("SIGTERM");
        const left = await worker.ended;
        if (left.code && left.code !== 130) throw new Error(`A worker exited with ${left.code}:\n${left.stderr}`);
      }
      const { spend, notes } = JSON.parse(stdout);
      const leftovers = [
        ...readdirSync(temp).map((entry) => `The folder ${entry}`),
        ...processesNaming(temp).map(({ command }) => `The process ${command}`),
        ...(await containers()).map(({ id }) => `The container ${id}`),
        ...[store, dirname(journal)].flatMap((at) => readdirSync(at).filter((entry) => /^lock-|draft/.test(entry))),
      ];
      const rows = await queryStore(
        store,
        `SELECT task, harness, passed, tokens_bought FROM trials WHERE run = '${name}'`,
      );
      const [{ repeats }] = await queryStore(
        store,
        `SELECT count(*) - count(DISTINCT (trial, seq)) AS repeats FROM events WHERE run = '${name}'`,
      );
      return {
        repeatedEvents: Number(repeats),
        spend,
        notes,
        leftovers,
        sales: seller.sales,
        broken: seller.broken,
        inFlight: rig.inFlight,
        planned: tasks.flatMap((task) => HARNESSES.map((harness) => `${task} ${harness}`)),
        journal: records(),
        rows: rows as Evidence["rows"],
      };
    },
  };
  return rig;
}
