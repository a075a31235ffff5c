import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { bundledTasksFolder } from "../../benchmark/load/load-tasks.js";
import { checkTasks } from "../../experiments/tasks/check-tasks.js";
import { tempFolder } from "../support/files.js";
import { needs } from "../support/services.js";

const NAMES = ["web-cafe-overflow", "web-pricing-page", "web-tabs-widget"];
const folderOf = (name: string): string => join(bundledTasksFolder(), name);

/** What check-tasks says of a copy of the task whose solution is followed by a script. */
async function problemAfter(name: string, script: string) {
  const copy = join(tempFolder(), name);
  cpSync(folderOf(name), copy, { recursive: true });
  appendFileSync(join(copy, "solution/solve.sh"), script);
  return (await checkTasks({ tasks: [copy], sandbox: "bubblewrap", store: tempFolder() })).tasks[0].problem;
}

it("the web tasks drive Chromium with copies of one file", () => {
  expect(new Set(NAMES.map((name) => readFileSync(join(folderOf(name), "tests/browser.cjs"), "utf8"))).size).toBe(1);
});

describe("the web tasks in Docker", () => {
  needs("browser");
  it("pass check-tasks", async () => {
    const { tasks } = await checkTasks({ tasks: NAMES.map(folderOf), sandbox: "docker", store: tempFolder() });
    expect(tasks.map(({ problem }) => problem)).toEqual([null, null, null]);
  });
});

describe("the overflow task in bubblewrap", () => {
  needs("bubblewrap");
  needs("chromium");
  it("fails a page that clips what sticks out", async () => {
    const clipped = "echo '#hours { overflow-x: hidden } html, body { overflow-x: hidden }' >>style.css";
    expect(await problemAfter(NAMES[0], clipped)).toContain("Closed all day");
  });
});
