import { describe, expect, it } from "vitest";
import { chooseSite, findSite } from "../../../harness/browser/site.js";
import { textOf } from "../../../harness/loop/messages.js";
import { openHost } from "../../../harness/sandboxes/local/host.js";
import { screenshotsCheck } from "../../../harness/workflow/checks/screenshots.js";
import { makeItem } from "../../../harness/workflow/items/item.js";
import { looking } from "./looking.js";

describe("the site", () => {
  it.each([
    [["docs/index.html", "index.html"], ".", "/"],
    [["src/index.html", "dist/index.html"], "dist", "/"],
    [["shop/a/index.html", "shop/index.html"], "shop", "/"],
    [["my page#1.html"], ".", "/my%20page%231.html"],
  ])("of %j is in %s", (files, root, front) => {
    expect(chooseSite(files, [], null)).toEqual({ root, pages: [front] });
  });

  it("has its front page, then up to two that changed and still exist", () => {
    const files = ["www/index.html", "www/a/index.html", "www/b.html", "www/c.html", "other.html"];
    expect(chooseSite(files, ["www/gone.html", ...files], null)?.pages).toEqual(["/", "/a/", "/b.html"]);
  });

  it("is the build of a bundled project, or the folder that is given", async () => {
    const sandbox = await openHost({ network: false });
    const source = '<script type="module" src="/src/main.tsx"></script>';
    await looking(sandbox, { "index.html": source, "dist/index.html": "", "my site/index.html": "" });
    const rootOf = async (given: string | null) =>
      (await findSite(sandbox, [], given, new AbortController().signal))?.root;
    const roots = await Promise.all([null, "./my site/", "/app/dist", ".", "none"].map(rootOf));
    expect(roots).toEqual(["dist", "my site", "dist", ".", undefined]);
  });
});

describe("the screenshots check", () => {
  it("with no site, sends visual work back, passes other work and tells the architect", async () => {
    const files = { "node_modules/x/index.html": "", "htmlcov/index.html": "", "templates/index.html": "" };
    const { judge, survey, check } = await looking(await openHost({ network: false }), files);
    expect(await judge()).toMatchObject({ result: "rework", findings: [expect.stringContaining("no index.html")] });
    expect(await judge({ visual: null })).toMatchObject({ result: "pass", images: [] });
    expect(textOf({ content: await survey() })).toContain("no page to show yet");
    const items = [{ visual: false }, { kind: "study" }, { kind: "final" }, { kind: "study", visual: true }] as const;
    const applies = items.map((item) => check.appliesTo?.(makeItem({ id: "1", title: "", objective: "", ...item })));
    expect(applies).toEqual([false, false, true, true]);
  });

  it("holds when Chromium is missing", async () => {
    const without = await openHost({ network: false, env: { PATH: "/no/programs" } });
    const missing = await looking(without, {}, { command: "true" });
    const findings = [expect.stringContaining("Chromium is not on the sandbox's PATH")];
    expect(await missing.judge()).toMatchObject({ result: "hold", findings });
    expect(await missing.survey()).toMatchObject({ ending: "hold" });
  });

  it.each([{ pages: ["http://localhost:3000/"] }, { pages: [] }, { port: 0 }, { command: " " }])(
    "refuses %j",
    (bad) => {
      expect(screenshotsCheck.settings.safeParse(bad).success).toBe(false);
    },
  );
});
