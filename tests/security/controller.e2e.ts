import { existsSync } from "node:fs";
import { Server } from "node:http";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { preview, serveDashboard } from "../../index.js";
import { cli } from "../support/cli.js";
import { tempFolder, writeFiles, writeTasks } from "../support/files.js";

it("a module runs with your rights, even in a dry run", async () => {
  const folder = tempFolder();
  const canary = join(folder, "canary");
  const harness = writeFiles(join(folder, "mine"), {
    "harness.json": { extends: "baseline", middleware: { mine: { module: "./mine.ts" } } },
    "mine.ts": `import { writeFileSync } from "node:fs";
writeFileSync(${JSON.stringify(canary)}, "");
export default { finish() {} };`,
  });
  const tasks = writeTasks(join(folder, "tasks"), 1);
  await preview.runBenchmark({ harness: [harness], tasks, store: join(folder, "store"), sandbox: "host" });
  expect(existsSync(canary)).toBe(true);
});

it("the dashboard listens on loopback alone", async () => {
  const listen = vi.spyOn(Server.prototype, "listen");
  onTestFinished(() => listen.mockRestore());
  onTestFinished((await serveDashboard({ store: tempFolder(), port: 0 })).close);
  expect(listen.mock.contexts.map((server) => (server as Server).address())).toMatchObject([{ address: "127.0.0.1" }]);
});

it("a worker takes the host sandbox from no config file", async () => {
  const folder = writeFiles(tempFolder(), { "harness-lab.config.json": { sandbox: "host" } });
  expect((await cli(["worker"], folder)).stderr).toContain("only as a flag");
  expect((await cli(["worker", "--sandbox", "host"], folder)).stderr).toContain("--queue");
});
