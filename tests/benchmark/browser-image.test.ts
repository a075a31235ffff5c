import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import type { Task } from "../../benchmark/task.js";
import { missingPrograms, shippedImage } from "../../benchmark/trial/choose-sandbox.js";
import { browserImage, defaultImage } from "../../harness/sandboxes/docker/images.js";
import { tempFolder } from "../support/files.js";

const web = { requires: ["node", "chromium"] } as Task;

it("only a task that requires Chromium gets the image that has it", () => {
  const names = [web, { requires: ["node"] }].map((task) => shippedImage(task).name);
  expect(names).toEqual([browserImage().name, defaultImage().name]);
  expect(names[0]).not.toBe(names[1]);
});

it("a Chromium that bubblewrap does not show counts as missing there", () => {
  const folder = tempFolder();
  writeFileSync(join(folder, "chromium"), "", { mode: 0o755 });
  vi.stubEnv("PATH", folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect([missingPrograms(web, "bubblewrap"), missingPrograms(web, "host")]).toEqual([["chromium"], []]);
});
