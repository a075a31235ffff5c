import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { type FileEntry, listFiles, walkTree, writeTree } from "../../lib/files/tree.js";
import { tempFolder, writeFiles } from "../support/files.js";

const entry = (path: string, kind: FileEntry["kind"] = "file", text = ""): FileEntry => ({
  path,
  kind,
  bytes: Buffer.from(text),
  executable: path.endsWith(".sh"),
});

it("lists what it wrote, each folder just before its content", async () => {
  const root = join(tempFolder(), "new");
  const files = [
    entry("a.txt"),
    entry("a/run.sh", "file", "ls"),
    entry("empty", "directory"),
    entry("to", "link", "a"),
  ];
  await writeTree(root, files);
  expect([...walkTree(root)]).toMatchObject([
    { path: "a", kind: "directory" },
    { path: "a/run.sh", kind: "file", executable: true, size: 2 },
    { path: "a.txt", kind: "file", executable: false, size: 0 },
    { path: "empty", kind: "directory" },
    { path: "to", kind: "link" },
  ]);
  expect(readFileSync(join(root, "to/run.sh"), "utf8")).toBe("ls");
});

it("lists plain files by whole path, and enters no link or unwanted folder", () => {
  const root = writeFiles(tempFolder(), { "a/b": "", "a.txt": "", "skipped/c": "" });
  symlinkSync("a", join(root, "link"));
  expect(listFiles(root, (path) => path !== "skipped")).toEqual(["a.txt", "a/b"]);
});

it("never writes through a link", async () => {
  const outside = tempFolder();
  for (const files of [
    [entry("way", "link", outside), entry("way/x")],
    [entry("x", "link", join(outside, "x")), entry("x")],
  ]) {
    await expect(writeTree(tempFolder(), files)).rejects.toMatchObject({ code: "EEXIST" });
  }
  expect(readdirSync(outside)).toEqual([]);
});
