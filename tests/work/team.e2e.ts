import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { browserImage, findImage } from "../../harness/sandboxes/docker/images.js";
import { work } from "../../work/work.js";
import { byRole, lastText, shell } from "../harness/workflow/studio.js";
import { ALL_DONE, review, task } from "../harness/workflow/team.js";
import { tempFolder } from "../support/files.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { git, serve, subjects } from "./project.js";

needs("browser");

it("has the team judge a page by its pictures, which stay out of the project", async () => {
  const folder = join(tempFolder(), "my site");
  const image = (await findImage(await connectDocker(), browserImage().name)) ?? TEST_IMAGE;
  const { options } = await serve(
    byRole({
      architect: [task(1, { visual: true }), ALL_DONE],
      worker: [shell("echo '<!doctype html><h1>Bakery</h1>' >index.html")],
      reviewer: (request) => review(request, lastText(request).includes("Screenshot of /") ? "PASS" : "BLOCKED"),
    }),
  );
  const asked = { harness: "team", prompt: "A bakery's site.", sandbox: "docker", image } as const;
  const { state, records } = await work(folder, { ...options, ...asked });
  expect([state, subjects(folder)]).toEqual(["done", ["Baseline before run 1", "T1: Title 1."]]);
  expect([git(folder, "ls-files"), git(folder, "status", "--porcelain")]).toEqual(["index.html", ""]);
  expect(readdirSync(join(String(records), "images")).length).toBeGreaterThanOrEqual(2);
});
