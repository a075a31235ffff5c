import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { compare, type Dashboard, diagnose, gate, runBenchmark, serveDashboard } from "../../../index.js";
import { databasePath } from "../../../store/paths.js";
import { cli, startCli } from "../../support/cli.js";
import { tempFolder } from "../../support/files.js";
import { fillStore, openProject } from "./store.js";

const PATIENTLY = { timeout: 60_000, interval: 100 };
const store = join(tempFolder(afterAll), "store");
let made: Awaited<ReturnType<typeof fillStore>>;
let dashboard: Dashboard;

beforeAll(async () => {
  made = await fillStore(store);
  dashboard = await serveDashboard({ store, port: 0 });
});
afterAll(() => dashboard.close());

async function page(query: Record<string, string>, { url } = dashboard) {
  const reply = await (await fetch(`${url}api?${new URLSearchParams(query)}`)).json();
  if (reply.problem) throw new Error(reply.problem);
  return reply.page;
}

async function serve(at: string): Promise<Dashboard> {
  const served = await serveDashboard({ store: at, port: 0 });
  onTestFinished(served.close);
  return served;
}

/** Always to our own server, whatever the headers say. */
function status(path: string, headers = {}, method = "GET"): Promise<number | undefined> {
  return new Promise((resolve, reject) => {
    const target = { host: "127.0.0.1", port: new URL(dashboard.url).port, path, headers, method };
    request(target, (response) => resolve(response.resume().statusCode))
      .on("error", reject)
      .end();
  });
}

function filesOf(folder: string) {
  return readdirSync(folder, { recursive: true }).map((name) => {
    const [path, stats] = [join(folder, String(name)), statSync(join(folder, String(name)))];
    return [name, stats.mtimeMs, stats.isFile() ? readFileSync(path, "base64") : null];
  });
}

/** Everything but the charts and the last section, which says how the report was called for. */
function figuresOf({ answer, summary, blocks }) {
  const end = blocks.findLastIndex(({ kind }) => kind === "heading");
  return { answer, summary, blocks: blocks.slice(0, end).filter(({ kind }) => kind !== "chart") };
}

describe("the dashboard's server", () => {
  it("serves every page and leaves the store as it was", async () => {
    const before = filesOf(store);
    const { runs } = await page({ view: "runs" });
    expect(runs.map(({ name }) => name)).toEqual([
      "candidate",
      "comparison",
      "gate-rerun",
      "gate",
      "sweep",
      "ablation",
      "table",
    ]);
    for (const { name: run, trials } of runs) {
      const grid = await page({ view: "grid", run });
      expect(grid.trials).toHaveLength(trials);
      await page({ view: "trial", run, trial: grid.trials[0][4] });
      for (const [view, whyNot] of Object.entries((await page({ view: "run", run })).views)) {
        if (!whyNot) expect((await page({ view, run })).answer).not.toBe("");
      }
    }
    const [parent, child] = (await page({ view: "candidates" })).candidates;
    expect(child).toMatchObject({
      id: made.candidates[1],
      parent: parent.id,
      patch: expect.stringContaining("<script>"),
    });
    expect(parent.findings[0].leads[0].to).toMatchObject({
      view: "trial",
      run: "comparison",
      step: expect.any(String),
    });
    expect(parent.findings.at(-1).leads[0].to).toEqual({
      view: "compare",
      run: "candidate",
      control: "plain",
      treatment: parent.id,
    });
    expect(filesOf(store)).toEqual(before);
  });

  it("gives the commands' figures, with the margin, policy, rerun and source model that they had", async () => {
    const expected = [
      ["compare", "comparison", made.comparison],
      ["attribution", "ablation", made.ablation],
      ["gate", "gate", made.gate],
      ["transfer", "sweep", made.sweep],
      ["patterns", "comparison", await diagnose({ from: "comparison", store })],
    ] as const;
    for (const [view, run, answer] of expected) {
      expect(figuresOf(await page({ view, run }))).toEqual(figuresOf(answer?.report));
    }
    const { answer, summary } = (await runBenchmark({ from: "table", store })).report;
    const leaderboard = await page({ view: "leaderboard", run: "table" });
    expect(leaderboard).toMatchObject({ answer, summary });
    const charts = leaderboard.blocks.flatMap(({ svg, name }) => (svg ? [name] : []));
    expect([charts.includes("pareto"), charts.includes("tasks")]).toEqual([true, false]);
  });

  it("follows a run from before its store exists", async () => {
    const fresh = join(tempFolder(), "store");
    const served = await serve(fresh);
    const version = async () => (await (await fetch(`${served.url}api/version`)).json()).version;
    const versions = [await version()];
    let release = (): void => {};
    const held = new Promise<void>((resolve) => {
      release = resolve;
    });
    const project = await openProject(fresh, ({ messages }) =>
      JSON.stringify(messages).includes("parse-dates") ? held : undefined,
    );
    onTestFinished(project.close);
    const options = { ...project.options, name: "live", concurrency: 4, taskName: ["escape-html", "parse-dates"] };
    const running = compare(options);
    const listed = async () => (await page({ view: "runs" }, served)).runs;
    await vi.waitFor(
      async () => expect(await listed()).toMatchObject([{ running: true, trials: 2, planned: 4 }]),
      PATIENTLY,
    );
    versions.push(await version());
    expect((await page({ view: "compare", run: "live" }, served)).notes[0]).toMatch(/under way, with 2 of 4/);
    release();
    const { report } = await running;
    expect(await listed()).toMatchObject([{ running: false, trials: 4 }]);
    expect(await page({ view: "compare", run: "live" }, served)).toMatchObject({
      answer: report.answer,
      notes: report.notes,
    });
    expect(new Set([...versions, await version()]).size).toBe(3);

    const stopped = await gate({ ...options, name: "early", stopEarly: true, taskName: ["escape-html", "split-bill"] });
    expect(figuresOf(await page({ view: "gate", run: "early" }, served))).toEqual(figuresOf(stopped.report));
  });

  it("shows runs while another program holds the database, and imports once it lets go", async () => {
    const hold = `import("@duckdb/node-api").then(async (duck) => {
      globalThis.held = await duck.DuckDBInstance.create(process.argv[1]);
      console.log("held");
      process.stdin.resume();
    })`;
    const holder = spawn(process.execPath, ["-e", hold, databasePath(store)]);
    onTestFinished(() => void holder.kill());
    await once(holder.stdout, "data");
    const served = await serve(store);
    const { runs, notices } = await page({ view: "runs" }, served);
    expect([runs.length, notices]).toEqual([6, [expect.stringMatching(/Another program holds/)]]);
    await expect(page({ view: "grid", run: "table" }, served)).rejects.toThrow(/Another program holds/);
    expect((await page({ view: "grid", run: "sweep" }, served)).trials).toHaveLength(12);
    holder.kill();
    await once(holder, "exit");
    expect((await page({ view: "grid", run: "table" }, served)).trials).toHaveLength(192);
  });

  it("answers only local names, its own pages and reads", async () => {
    for (const host of ["localhost:9000", "127.0.0.1", "[::1]:1"]) expect(await status("/health", { host })).toBe(200);
    for (const host of ["other.test", "localhost.other.test:80", "localhost@other.test"]) {
      for (const path of ["/", "/health", "/api?view=runs"]) expect(await status(path, { host })).toBe(403);
    }
    for (const headers of [{ origin: "http://other.test" }, { origin: "null" }, { "sec-fetch-site": "same-site" }]) {
      expect(await status("/api?view=runs", headers)).toBe(403);
    }
    const link = { "sec-fetch-site": "cross-site", "sec-fetch-dest": "document" };
    expect([await status("/", link), await status("/api?view=runs", link)]).toEqual([200, 403]);
    expect([await status("/", {}, "HEAD"), await status("/api?view=runs", {}, "POST")]).toEqual([200, 405]);
    for (const path of ["/store.duckdb", "/../store/store.duckdb", "/%"]) expect(await status(path)).toBe(404);
    expect((await fetch(dashboard.url)).headers.get("content-security-policy")).toMatch(/default-src 'none'/);
  });

  it("prints its address, says when its port is taken, and ends on Ctrl-C", async () => {
    const folder = tempFolder();
    const child = startCli(["dashboard", "--port", "0", "--json"], folder);
    onTestFinished(() => void child.kill());
    const { url } = JSON.parse((await once(child.stdout as NodeJS.ReadableStream, "data"))[0]);
    expect(await (await fetch(url)).text()).toContain('<div id="app">');
    const second = await cli(["dashboard", "--port", new URL(url).port], folder);
    expect(second).toMatchObject({ code: 2, stderr: expect.stringMatching(/Port \d+ is in use.*--port 0/) });
    child.kill("SIGINT");
    expect((await child.ended).code).toBe(130);
    expect(readdirSync(folder)).toEqual([]);
  });
});
