import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import type { Format } from "../../../store/formats/format.js";
import { readResults } from "../../../store/formats/read.js";
import { FORMATS } from "../../../store/formats/registry.js";
import { blankDetails, blankRow } from "../../../store/formats/results.js";
import { replyEvent } from "../../../store/formats/trajectory.js";
import { zipOf } from "./archives.js";
import { folderOf, read } from "./files.js";

function register(format: Format): void {
  const formats = FORMATS as Format[];
  formats.unshift(format);
  onTestFinished(() => void formats.shift());
}

test("a new trajectory format needs only its entry to be found in folders and archives, and joined to outcomes", async () => {
  register({
    name: "diary",
    title: "diaries",
    holds: "trajectory",
    fileNames: /\.diary$/,
    recognises: async ({ start }) => start.startsWith('{"diary"'),
    async read({ json }) {
      const { diary } = (await json()) as { diary: string };
      return { ...blankDetails(), row: blankRow(diary, "h", "m"), events: [replyEvent([], [], {})] };
    },
  });
  const files = { "a.diary": '{"diary": "sort"}', "outcomes.csv": "task,passed\nsort,1\n" };
  const folder = await folderOf(files);
  const archive = await read("all.zip", zipOf(Object.entries(files)));
  for (const results of [await readResults(folder), await readResults(join(folder, "a.diary")), archive]) {
    expect(results).toMatchObject({
      format: "diary",
      rows: [{ task: "sort", harness: "h", passed: true }],
      warnings: [],
    });
    expect((await results.details(0)).events).toMatchObject([{ kind: "model_call" }]);
  }
  await expect(readResults(await folderOf())).rejects.toThrow("We read diaries, ");
});
