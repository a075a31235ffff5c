import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { BACKLOG, BACKLOG_ARCHIVE, PLANNING, QUESTION, RESPONSE } from "../../harness/workflow/backlog/layout.js";
import { lastText, shell } from "../harness/workflow/studio.js";
import { cli } from "../support/cli.js";
import { startEndpoint } from "../support/endpoint.js";
import { tempFolder, writeFiles } from "../support/files.js";

const ITEMS =
  "## High\n- [ ] Write a\n- [ ] Write b\n\n## Medium\n- [ ] Write c\n- [ ] Write d\n\n## Icebox\n- [ ] Write e\n";

it("works through a backlog, with a question answered on the way", async () => {
  const endpoint = await startEndpoint((request) => {
    const name = /^Write (\w)\n/.exec(lastText(request))?.[1];
    if (!name) return { text: "Done." };
    const asks = name === "b" && !lastText(request).includes("Lower case.");
    return shell(asks ? `echo 'Upper or lower case?' > ${QUESTION}` : `echo ${name} > ${name}.txt`);
  });
  onTestFinished(() => endpoint.close());
  const home = tempFolder();
  const folder = join(home, "app");
  const work = (...args: string[]) => cli(["work", ...args], home);
  const read = (path: string) => readFileSync(join(folder, path), "utf8");
  const git = (...args: string[]) => execFileSync("git", args, { cwd: folder, encoding: "utf8" });
  const committed = () => git("log", "--reverse", "--format=%s").match(/Write \w/g);

  expect(await work("init", "app")).toMatchObject({ code: 0 });
  writeFiles(folder, { [BACKLOG]: ITEMS, [PLANNING]: read(PLANNING).replace("```sh\n", "```sh\ngrep -x a a.txt") });
  const model = ["--model", "scripted", "--base-url", endpoint.url];
  const sandbox = ["--sandbox", "docker", "--image", "node:22-bookworm"];
  expect(await work("app", "--harness", "backlog", ...model, ...sandbox)).toMatchObject({ code: 0 });
  expect(committed()).toEqual(["Write a"]);
  expect(git("show", "--format=", "--name-only")).toBe(
    "a.txt\ndocs/state/backlog.md\ndocs/state/handover.md\ndocs/state/progress.md\n",
  );
  expect(await work("health", "app")).toMatchObject({ code: 0 });

  const asked = await work("app", "--max-runs", "5");
  expect(asked).toMatchObject({ code: 4, stdout: expect.stringContaining("Upper or lower case?") });
  const calls = endpoint.requests.length;
  expect(await work("app")).toMatchObject({ code: 4 });
  expect(endpoint.requests).toHaveLength(calls);
  writeFiles(folder, { "a.txt": "broken" });
  const health = await work("health", "app", "--json");
  expect([health.code, ...JSON.parse(health.stdout).checks.map(({ ok }) => ok)]).toEqual([1, false, false, false]);

  writeFiles(folder, { "a.txt": "a\n", [RESPONSE]: "Lower case." });
  expect(await work("app", "--max-runs", "2")).toMatchObject({ code: 0 });
  expect(committed()).toEqual(["Write a", "Write b", "Write c"]);
  expect(git("show", `HEAD:${PLANNING}`)).toMatch(/Upper or lower case\?.*Lower case\./s);
  expect([QUESTION, RESPONSE].filter((path) => existsSync(join(folder, path)))).toEqual([]);

  expect(await work("archive", "app")).toMatchObject({ code: 0 });
  expect(read(BACKLOG_ARCHIVE)).toContain("## High\n- [x] Write a\n- [x] Write b\n");
  expect(await work("app", "--max-runs", "5")).toMatchObject({ code: 0 });
  expect(read(BACKLOG)).toBe("## High\n## Medium\n- [x] Write c\n- [x] Write d\n\n## Icebox\n- [ ] Write e\n");
  expect(git("status", "--porcelain")).toBe("");
});
