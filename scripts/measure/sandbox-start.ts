/** What a network of its own adds to a sandbox's start and removal. Usage: sandbox-start.ts [IMAGE] */
import { median } from "simple-statistics";
import { openDocker } from "../../harness/sandboxes/docker/docker.js";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { openBubblewrap } from "../../harness/sandboxes/local/bubblewrap.js";
import type { Sandbox } from "../../harness/sandboxes/sandbox.js";

const ROUNDS = 11;
const image = process.argv[2];
const openers: Record<string, () => Promise<Sandbox>> = {};
for (const network of [false, "host", true]) openers[`bubblewrap ${network}`] = () => openBubblewrap({ network });
if (image) {
  const docker = await connectDocker();
  for (const network of [false, "bridge", true]) {
    openers[`docker ${network}`] = () => openDocker(docker, { image, network });
  }
}

const cases = Object.entries(openers).map(([name, open]) => ({
  name,
  open,
  starts: [] as number[],
  removals: [] as number[],
}));
// The cases take turns, so that other load on the machine falls on all alike.
for (let round = 0; round < ROUNDS; round++) {
  for (const { open, starts, removals } of cases) {
    const began = performance.now();
    const sandbox = await open();
    const opened = performance.now();
    await sandbox.close();
    starts.push(opened - began);
    removals.push(performance.now() - opened);
  }
}
for (const { name, starts, removals } of cases) {
  console.log(`${name}: starts in ${median(starts).toFixed(0)} ms, is removed in ${median(removals).toFixed(0)} ms`);
}
