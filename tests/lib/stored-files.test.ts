import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { appendToLog, dropTornLine, NewerFormat, refuseNewerFormat } from "../../lib/files/stored-files.js";
import { tempFolder } from "../support/files.js";

function after(text: string, change: (path: string) => void): string {
  const path = join(tempFolder(), "log.jsonl");
  writeFileSync(path, text);
  change(path);
  return readFileSync(path, "utf8");
}

it("appends on a line of its own, and keeps a last line that has no newline", () => {
  const append = (path: string) => appendToLog(path, ["2", "3"], { flush: true });
  expect(["", "1\n", "1"].map((text) => after(text, append))).toEqual(["2\n3\n", "1\n2\n3\n", "1\n2\n3\n"]);
});

it("drops a torn line of any length, and nothing else", () => {
  for (const whole of ["", "1\n2\n"]) {
    for (const length of [0, 1, 65_535, 65_536, 200_000])
      expect(after(whole + "x".repeat(length), dropTornLine)).toBe(whole);
  }
});

it("refuses only a later format, even one that is written as text", () => {
  for (const version of [2, "2"]) expect(() => refuseNewerFormat("a", version, 1)).toThrow(NewerFormat);
  for (const version of [0, 1, undefined, null, Number.NaN, {}])
    expect(() => refuseNewerFormat("a", version, 1)).not.toThrow();
  expect(() => refuseNewerFormat("a", 2, 1, "9.0.0")).toThrow(/^a has format 2.*newer one \(9\.0\.0\).*Upgrade/);
});
