import { randomInt } from "node:crypto";
import { type Random, seededRandom, shuffled } from "../../lib/random.js";
import { survives } from "./cases.js";
import * as faults from "./faults.js";
import type { Moment } from "./moments.js";
import type { Setting } from "./rig.js";
import { shareStore } from "./sharing.js";

const { FAULT_SEED, FAULT_SEEDS = "10" } = process.env;
const FAULTS_PER_CASE = 3;

if (!/^[1-9]\d*$/.test(FAULT_SEEDS)) throw new Error(`FAULT_SEEDS is how many seeds to draw, not "${FAULT_SEEDS}".`);
const seeds = FAULT_SEED?.split(",") ?? Array.from({ length: Number(FAULT_SEEDS) }, () => String(randomInt(1e6)));
console.log(`To replay: FAULT_SEED=${seeds.join()} npm run test:faults`);

type Menu = [title: string, fault: faults.Fault][];

function menusOf(random: Random): [string, Setting, Menu][] {
  const any = <const Item>(...items: Item[]) => items[Math.floor(random() * items.length)];
  const at = (title: string, make: (moment: Moment) => faults.Fault): Menu[number] => {
    const moment = any("call", "record", "grading");
    return [`${title} at a ${moment}`, make(moment)];
  };
  const local = any("host", "bubblewrap");
  const bad = any("429", "500", "cut streams", "garbage", "silence");
  const [tear, resource, back] = [any("half-written", "cut back"), any("bytes", "inodes"), any("at once", "later")];
  const anywhere = (how: typeof tear): Menu => [
    at("a killed coordinator", faults.killCoordinator),
    [`a journal ${how}`, faults.tearJournal(how)],
    [bad, faults.answerBadly(bad)],
    ["a shared store", shareStore(faults.killCoordinator(any("call", "record")))],
  ];
  const disks: Menu = [
    at("a full store", faults.fillStoreDisk),
    at(`no temporary ${resource}`, (moment) => faults.fillTempDisk(moment, resource)),
  ];
  const containers = (): Menu => [at("killed containers", faults.killContainers)];
  const engine = at(`an engine back ${back}`, (moment) => faults.killEngine(moment, back));
  const queue = { workers: any(1, 2), persist: any(true, false) };
  const queued = (): Menu => [at("a killed worker", faults.killWorker), at("a killed Redis", faults.killRedis)];
  const fleet = `${queue.workers === 1 ? "a worker" : "two workers"}, and a Redis that ${queue.persist ? "keeps" : "loses"} its data`;
  const mixed = (own: Menu, how = tear): Menu => {
    const others = shuffled(anywhere(how), random);
    return shuffled([...own, ...others].slice(0, FAULTS_PER_CASE), random);
  };
  // A known gap, stated in docs/runs.md: what workers made after a line that the journal lost is bought again.
  const onWorkers = (own: Menu): Menu => mixed(own, "half-written");
  return [
    [local, { sandbox: local }, mixed([])],
    [`${local} on small disks`, { sandbox: local, smallDisks: true }, mixed(disks)],
    ["docker", { sandbox: "docker" }, mixed(containers())],
    ["its own engine", { sandbox: "docker", ownEngine: true }, mixed([engine, ...containers()])],
    [`${local} with ${fleet}`, { sandbox: local, queue }, onWorkers(queued())],
    [`${local} on small disks with ${fleet}`, { sandbox: local, queue, smallDisks: true }, onWorkers([any(...disks)])],
    [`docker with ${fleet}`, { sandbox: "docker", queue }, onWorkers([...containers(), any(...queued())])],
    ["an engine on a small disk", { sandbox: "docker", ownEngine: true, smallDisks: true }, mixed(disks.slice(1))],
  ];
}

for (const seed of seeds) {
  for (const [place, setting, menu] of menusOf(seededRandom(seed))) {
    const title = `in ${place}: ${menu.map(([name]) => name).join(", then ")}`;
    survives(title, setting, [faults.flakyEndpoint, ...menu.map(([, fault]) => fault)], seed);
  }
}
