// How soon the dashboard is usable in Chromium: npx tsx scripts/measure/dashboard.ts TABLE.csv [rounds]

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { median } from "simple-statistics";
import { compare, importResults, queryStore } from "../../index.js";
import { linkTo, type Route } from "../../reports/dashboard/routes.js";
import { startEndpoint } from "../../tests/support/endpoint.js";
import { writeFiles, writeTask } from "../../tests/support/files.js";
import { installed } from "./runner/harness-lab.js";

const STEPS = 1000;
const TARGET_MS = 2000;

/** Two real siblings of 1,000 steps each. Half way, a hook of the second speaks up, and they part. */
async function longRun(folder: string, store: string): Promise<string[]> {
  const endpoint = await startEndpoint(
    ({ messages }) => {
      const step = messages.filter(({ role }) => role === "assistant").length + 1;
      const read = { name: "read_file", arguments: { path: "notes.txt" } };
      const write = { name: "write_file", arguments: { path: "draft.txt", content: `Draft ${step}\n` } };
      const look = { name: "terminal", arguments: { command: "ls" } };
      if (step === STEPS) return { text: "Done." };
      const readOrWrite = step % 2 ? read : write;
      return { text: `Step ${step}: I will go on.`, calls: [step === STEPS / 2 ? look : readOrWrite] };
    },
    { keepRequests: false },
  );
  const harness = { extends: "baseline", limits: { steps: STEPS } };
  const hooks = { audit: { when: "after-tool", tools: ["terminal"], command: "echo Mind the draft.; false" } };
  writeFiles(folder, { "a/harness.json": harness, "b/harness.json": { ...harness, hooks } });
  const notes = "A line of the notes, about as long as a line of code.\n".repeat(20);
  const tasks = writeTask(join(folder, "long"), { "environment/notes.txt": notes });
  const arms = { control: join(folder, "a"), treatment: join(folder, "b") };
  await compare({
    ...arms,
    tasks,
    store,
    name: "long",
    sandbox: "host",
    model: "scripted",
    baseUrl: endpoint.url,
  }).finally(endpoint.close);
  const trials = await queryStore(store, "SELECT trial, steps FROM trials WHERE run = 'long' ORDER BY harness");
  if (trials.some(({ steps }) => steps !== STEPS)) throw new Error(`Not ${STEPS} steps: ${JSON.stringify(trials)}`);
  return trials.map(({ trial }) => String(trial));
}

/** Linux counts a process's time in hundredths of a second. */
function cpuMs(pid: number | undefined): number {
  if (!existsSync(`/proc/${pid}/stat`)) return Number.NaN;
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

/** A new server and an empty browser cache each time. The link is opened the moment that the server prints its address. */
async function measure(browser: Browser, store: string, route: Route, usable: string) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const began = performance.now();
  const { program, args } = installed(["dashboard", "--store", store, "--port", "0", "--json"]);
  const server = spawn(program, args);
  try {
    const ended = once(server, "exit").then(() => Promise.reject(new Error("The server ended.")));
    const [printed] = await Promise.race([once(server.stdout, "data"), ended]);
    const listening = performance.now();
    const cpuBefore = cpuMs(server.pid);
    await page.goto(JSON.parse(String(printed)).url + linkTo(route), { waitUntil: "commit" });
    // Playwright's own waits poll too seldom to time anything. This one ends once the frame is painted.
    await page.evaluate(`new Promise((painted, failed) => {
      const look = () => document.querySelector(${JSON.stringify(usable)}) ? setTimeout(painted) : requestAnimationFrame(look);
      requestAnimationFrame(look);
      setTimeout(() => failed(new Error("The page never became usable: " + document.body.innerText)), 120000);
    })`);
    const wall = performance.now() - listening;
    const serverCpu = cpuMs(server.pid) - cpuBefore;
    const { metrics } = await devtools.send("Performance.getMetrics");
    const pageCpu = 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN);
    return { start: listening - began, wall, serverCpu, pageCpu };
  } finally {
    server.kill();
    await page.close();
  }
}

const [, , table, rounds = "3"] = process.argv;
if (!table) throw new Error("Usage: npx tsx scripts/measure/dashboard.ts TABLE.csv [rounds]");
const folder = mkdtempSync(join(tmpdir(), "dashboard-bench-"));
const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
try {
  const store = join(folder, "store");
  const { run, trials } = await importResults(table, { store });
  const [trial = "", beside] = await longRun(folder, store);
  const views: [string, Route, string][] = [
    ["First view", { view: "runs" }, "table.runs tbody a"],
    ["Leaderboard", { view: "leaderboard", run }, "figure.chart"],
    ["Grid", { view: "grid", run }, ".grid .mark"],
    [`${STEPS} steps`, { view: "trial", run: "long", trial }, ".tj-row"],
    [`${STEPS} steps, side by side`, { view: "trial", run: "long", trial, beside }, ".tj-fork-row"],
  ];
  const lines: Record<string, Record<string, number | boolean>> = {};
  for (const [name, route, usable] of views) {
    const samples: Awaited<ReturnType<typeof measure>>[] = [];
    for (let round = 0; round < Number(rounds); round++) samples.push(await measure(browser, store, route, usable));
    const middle = (key: keyof (typeof samples)[number]) => Math.round(median(samples.map((sample) => sample[key])));
    lines[name] = {
      "Usable, ms": middle("wall"),
      "Within 2 s": middle("wall") <= TARGET_MS,
      "Server CPU, ms": middle("serverCpu"),
      "Page CPU, ms": middle("pageCpu"),
      "Start-up before that, ms": middle("start"),
    };
  }
  console.log(`${trials} trials; medians of ${rounds}; ${cpus().length} × ${cpus()[0]?.model}; load ${loadavg()[0]}`);
  console.table(lines);
} finally {
  await browser.close();
  rmSync(folder, { recursive: true, force: true });
}
