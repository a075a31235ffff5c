import { existsSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";

const PAGE = readFileSync("tests/security/README.md", "utf8");
/** A file, then one or more titles in it: `web/pages.test.ts` "one", "two". */
const CITATION = /`([\w/-]+\.(?:test|e2e)\.ts)`((?:,?\s+"[^"]+")*)/g;

function missingTests(page: string): string[] {
  return [...page.matchAll(CITATION)].flatMap(([, file, titles]) => {
    const source = existsSync(`tests/${file}`) ? readFileSync(`tests/${file}`, "utf8") : "";
    const declared = [...source.matchAll(/(?:\bit|\btest|\))\(\s*("[^"]+")/g)].map(([, title]) => title);
    const named = titles.replace(/\s+/g, " ").match(/"[^"]+"/g) ?? ["with no title"];
    return named.filter((title) => !declared.includes(title)).map((title) => `${file} ${title}`);
  });
}

it("every test that tests/security/README.md names exists", () => {
  expect(missingTests(PAGE)).toEqual([]);
  expect(missingTests('`harness/web/pages.test.ts` "sends no credentials and no cookies", "is absent"')).toHaveLength(
    1,
  );
});

it("every promise in tests/security/README.md names a test", () => {
  const tables = PAGE.split("\n\n").filter((block) => /^\|.*\| Test +\|\n/.test(block));
  const rows = tables.flatMap((table) => table.trim().split("\n").slice(2));
  expect(rows.length).toBeGreaterThan(30);
  expect(rows.filter((row) => !row.match(CITATION))).toEqual([]);
});
