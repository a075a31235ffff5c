import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { applicablePatch } from "../../benchmark/evidence/applicable-patch.js";
import { unifiedDiff, type Version } from "../../benchmark/evidence/unified-diff.js";
import { tempFolder, writeFiles } from "../support/files.js";

const version = (text: string | undefined): Version => ({
  kind: "file",
  mode: 0o644,
  bytes: text === undefined ? undefined : Buffer.from(text),
});

it("gives a patch that git applies, whatever else the stored diff holds", () => {
  const before = { "with space é.py": "a\r\nb", "gone.py": "x\n" };
  const after = {
    "with space é.py": "a\r\nc",
    "empty.py": "",
    "odd.txt": "Binary files x\rdiff --git a\n[... a ...]\n",
  };
  const { text } = unifiedDiff([
    { path: "gone.py", before: version(before["gone.py"]), after: null },
    { path: "logo.png", before: null, after: version("\0") },
    { path: "huge.log", before: null, after: version(undefined) },
    { path: ".pytest_cache/README.md", before: null, after: version("cache\n") },
    ...Object.entries(after).map(([path, content]) => ({
      path,
      before: path in before ? version(before["with space é.py"]) : null,
      after: version(content),
    })),
  ]);
  const { patch, leftOut } = applicablePatch(`${text}[... The diff is cut. ...]\n`);
  expect(leftOut).toEqual(["logo.png", "huge.log"]);
  const folder = writeFiles(tempFolder(), before);
  execFileSync("git", ["apply"], { cwd: folder, input: patch, stdio: "pipe" });
  for (const [path, content] of Object.entries(after)) expect(readFileSync(join(folder, path), "utf8")).toBe(content);
  expect(["gone.py", ".pytest_cache"].filter((path) => existsSync(join(folder, path)))).toEqual([]);
});
