import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { projectFolder } from "../../work/folder.js";

const compiledFolders = readdirSync("dist", { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map((entry) => entry.name);

it.each([".", ...compiledFolders])("keeps a model out of the running harness-lab's %s", (folder) => {
  expect(() => projectFolder(folder)).toThrow("it holds the harness-lab that is running");
});
