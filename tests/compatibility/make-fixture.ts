/** npx tsx tests/compatibility/make-fixture.ts store|work [CHECKOUT]: what that checkout writes, and what it reads back. */
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { startEndpoint } from "../support/endpoint.js";
import { writeFiles, writeTask, writeTasks } from "../support/files.js";
import * as scenario from "./scenario.js";

const { CAMPAIGN, PAIR, UNFINISHED, runOptions, storeIn } = scenario;
const FIXTURES = fileURLToPath(new URL("fixtures", import.meta.url));
const HELD_OUT = '[metadata]\nsplit = "holdout"\ntest_command = "grep -x 42 answer.txt"\n';
/** In the second group, after one reply of a trial has been bought. */
const CALLS_BEFORE_INTERRUPTION = 5;

function resultsTable(): string {
  const rows = ["small", "large"].flatMap((model) =>
    ["old", "new"].flatMap((harness) =>
      [1, 2, 3, 4, 5, 6].map(
        (n) => `tâche-${n},${harness},${model},${n <= (harness === "new" ? 5 : 2)},${n * 100},0.${n}`,
      ),
    ),
  );
  return ["task,harness,model,passed,tokens,style", ...rows, ""].join("\n");
}

async function writeStore(lab: scenario.Lab, folder: string, spare: string): Promise<object> {
  const interruption = new AbortController();
  let interruptAt = -1;
  const endpoint = await startEndpoint((request, index) => {
    if (index === interruptAt) interruption.abort();
    return scenario.hasty(request, index);
  });
  try {
    const options = runOptions(folder, endpoint.url);
    const { store, tasks } = options;
    writeTasks(tasks, 3);
    writeTask(join(tasks, "no-reward"), { "tests/test.sh": "#!/bin/bash\necho broken\n" });
    for (const number of [1, 2, 3, 4, 5]) writeTask(join(tasks, `unseen-${number}`), { "task.toml": HELD_OUT });
    writeFiles(folder, { "results.csv": resultsTable(), "store/harnesses/mine/harness.json": { extends: "baseline" } });
    await lab.compare({ ...options, ...PAIR, name: "forked", taskName: "!unseen-*" });
    await lab.ablate({ ...options, ...PAIR, treatment: "careful", name: "ablation", taskName: "task-[12]" });
    await lab.evolve({ ...options, ...CAMPAIGN, harness: "mine" });
    await lab.propose({ store, tasks, from: "forked", harness: "baseline", count: 1 });
    // An import records its source's absolute path, and this one is the same on every Linux.
    await lab.importResults("/proc/self/cwd/results.csv", { store, name: "imported" });
    interruptAt = endpoint.calls + CALLS_BEFORE_INTERRUPTION;
    await lab.compare({ ...options, ...UNFINISHED, signal: interruption.signal }).catch((error) => {
      if (!interruption.signal.aborted) throw error;
    });
    for (const name of ["reports", "history"]) rmSync(join(store, name), { recursive: true, force: true });

    // Reading catches the tables up with the journals, which the fixture must leave for its reader to do.
    cpSync(folder, spare, { recursive: true });
    const tables = await scenario.readTables(lab, storeIn(spare));
    const candidates = scenario.readCandidates(lab, storeIn(spare));
    const { findings } = await scenario.readAnswers(lab, storeIn(spare));
    const before = endpoint.calls;
    await lab.compare({ ...runOptions(spare, endpoint.url), ...UNFINISHED });
    return { tables, candidates, findings, callsToFinish: endpoint.calls - before };
  } finally {
    await endpoint.close();
  }
}

/** A backlog run that was stopped in its second item. */
async function writeWork(lab: scenario.Lab, folder: string): Promise<object> {
  const [project, interruption] = [join(folder, "project"), new AbortController()];
  const endpoint = await startEndpoint((request, index) => {
    if (lab.workStatus(project).closed.length > 0) interruption.abort();
    return scenario.builder(request, index);
  });
  try {
    await lab.initProject(project);
    writeFiles(project, { "docs/state/backlog.md": "# Backlog\n\n## High\n\n- [ ] One\n- [ ] Two\n" });
    const model = { model: "scripted", baseUrl: endpoint.url, sandbox: "host" as const };
    await lab.work(project, { ...model, harness: "backlog", maxRuns: 2, signal: interruption.signal });
    rmSync(join(project, ".git/hooks"), { recursive: true, force: true });
    return { status: scenario.readWork(lab, project) };
  } finally {
    await endpoint.close();
  }
}

const [kind, given = "."] = process.argv.slice(2);
if (kind !== "store" && kind !== "work") throw new Error("Usage: make-fixture.ts store|work [CHECKOUT]");
const checkout = resolve(given);
const lab: scenario.Lab = await import(pathToFileURL(join(checkout, "index.ts")).href);
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "fixture-")));
try {
  const folder = writeFiles(join(scratch, "made"), { "expected.json": {} });
  process.chdir(folder);
  // Keeps the maker's own name out of the commits.
  Object.assign(process.env, { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" });
  const expected = await (kind === "store" ? writeStore(lab, folder, join(scratch, "spare")) : writeWork(lab, folder));
  writeFiles(folder, { "expected.json": expected });
  const tar = execFileSync("tar", ["-c", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "."], {
    maxBuffer: 2 ** 28,
  });
  const leaked = [`${tmpdir()}/`, `${homedir()}/`, checkout, scratch].find((path) => tar.includes(path));
  if (leaked)
    throw new Error(
      `The fixture holds a path of this machine: ${tar.toString("latin1", tar.indexOf(leaked) - 200, tar.indexOf(leaked) + 200)}`,
    );
  const name = `${kind}-${readdirSync(FIXTURES).filter((file) => file.startsWith(kind)).length + 1}.tar.gz`;
  writeFileSync(join(FIXTURES, name), gzipSync(tar, { level: 9 }), { flag: "wx" });
  console.log(`Wrote ${join(FIXTURES, name)}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
