import { spawn } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { seededRandom } from "../../lib/random.js";
import { type Evidence, problemsIn } from "./checker.js";
import { openRig } from "./rig.js";

const firstOf = ({ journal }: Evidence, type: string) => journal.find((record) => record.type === type);
const dropFirst = (evidence: Evidence, type: string) =>
  evidence.journal.splice(evidence.journal.indexOf(firstOf(evidence, type)), 1);

const DOCTORINGS: [RegExp, (evidence: Evidence) => unknown][] = [
  [/0 results in the journal/, (evidence) => dropFirst(evidence, "result")],
  [/2 results in the journal/, (evidence) => evidence.journal.push(firstOf(evidence, "result"))],
  [/0 results in the table/, ({ rows }) => Object.assign(rows[0], { passed: null })],
  [/2 results in the table/, ({ rows }) => rows.push(rows[0])],
  [/1 results in the journal/, ({ planned }) => planned.pop()],
  [/started after it had finished/, (evidence) => evidence.journal.push({ ...firstOf(evidence, "start") })],
  [/scored as a failure/, (evidence) => Object.assign(firstOf(evidence, "result").outcome, { reward: 0 })],
  [/a failure in the table/, ({ rows }) => Object.assign(rows[0], { passed: false })],
  [/events are in the table twice/, (evidence) => evidence.repeatedEvents++],
  [/bought again/, ({ sales }) => sales.push({ ...sales[0], serial: 99 })],
  [/1 replies were lost, and only 0/, (evidence) => dropFirst(evidence, "reply")],
  [/calls were counted/, ({ spend }) => spend.calls++],
  [/tokens were counted/, ({ spend }) => spend.tokens--],
  [/\$0 was counted/, ({ spend }) => Object.assign(spend, { costUsd: 0 })],
  [/table holds \d+ bought tokens/, ({ rows }) => rows[0].tokens_bought++],
  [/1 calls have an unknown cost/, (evidence) => evidence.broken++],
  [/no note tells/, ({ spend }) => Object.assign(spend, { lostCalls: 1 })],
];

it.skipIf(process.platform !== "linux")("passes a sound run, and objects to each doctored copy of it", async () => {
  const rig = await openRig({ sandbox: "host" }, seededRandom(0));
  rig.addTasks(1);
  const ended = await rig.start().ended;
  const sound = await rig.evidence(ended);
  expect(problemsIn(sound)).toEqual([]);
  expect(sound.spend).not.toHaveProperty("lostCalls");
  for (const [objection, doctor] of DOCTORINGS) {
    const copy = structuredClone(sound);
    doctor(copy);
    expect(problemsIn(copy).join("\n")).toMatch(objection);
  }

  mkdirSync(join(rig.temp, "stray"));
  spawn("sleep", ["600"], { env: { PATH: process.env.PATH, TMPDIR: join(rig.temp, "stray") } });
  expect(problemsIn(await rig.evidence(ended))).toEqual([
    "The folder stray was left behind",
    expect.stringMatching(/^The process sleep 600 +was left behind/),
  ]);
});
