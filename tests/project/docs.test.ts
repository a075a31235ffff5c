import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";

const manual = readdirSync("docs", { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".md"))
  .map((name) => join("docs", name));
const pages = ["README.md", "examples/briefs/README.md", ...manual];

const read = (page: string) => readFileSync(page, "utf8");
const proseOf = (page: string) => read(page).replace(/^```[\s\S]*?^```/gm, "");
const linksOf = (page: string) =>
  [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({
    path: path ? join(dirname(page), path) : page,
    anchor,
  }));

/** As GitHub makes them. */
const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

describe("the docs", () => {
  it("link only to files and headings that exist", () => {
    const links = pages.flatMap((page) => linksOf(page).map((link) => ({ page, ...link })));
    expect(links).toContainEqual({ page: "docs/runs.md", path: "docs/questions.md", anchor: "forking" });
    const broken = links.filter(
      ({ path, anchor }) => !existsSync(path) || (anchor && !anchorsOf(path).includes(anchor)),
    );
    expect(broken).toEqual([]);
  });

  it("are all listed in the README", () => {
    expect(linksOf("README.md").map(({ path }) => path)).toEqual(expect.arrayContaining(manual));
  });

  it("give commands only flags that they have", () => {
    const listed = read("tests/compatibility/released/commands.txt").matchAll(/^([\w-]+): (.*)/gm);
    const flagsOf = new Map([...listed].map(([, name, flags]) => [name, flags.match(/--[\w-]+/g)]));
    const uses = pages.flatMap((page) => {
      const text = read(page).replaceAll("\\\n", " ");
      return [...text.matchAll(/(?:^|[`$/] ?)(?:harness-lab |npx tsx scripts\/)([\w-]+)(?:\.ts)?( [^`\n]*)/gm)].flatMap(
        ([, command, rest]) =>
          (rest.replace(/"[^"]*"|'[^']*'| #.*/g, "").match(/--[\w-]+/g) ?? []).map((flag) => ({ page, command, flag })),
      );
    });
    expect(uses).toContainEqual({ page: "README.md", command: "compare", flag: "--budget-usd" });
    expect(uses.filter(({ command, flag }) => flag !== "--help" && !flagsOf.get(command)?.includes(flag))).toEqual([]);
  });
});
