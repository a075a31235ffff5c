import { expect, it } from "vitest";
import { byRole, openStudio, shell } from "./studio.js";

it("makes the request the only item of a harness with no workflow", async () => {
  const studio = await openStudio(byRole({ worker: [shell("echo 42 > answer.txt")] }), { harness: {} });
  expect(await studio.run()).toMatchObject({ ending: "done" });
  expect(studio.commits).toMatchObject([{ outcome: "accepted", attempts: 1, files: ["answer.txt"] }]);
});
