import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";

const LAYERS = [
  "lib",
  "harness",
  "benchmark",
  "analysis",
  "candidates",
  "store",
  "experiments",
  "work",
  "reports",
  "scripts",
];

const sources = LAYERS.flatMap((layer) =>
  readdirSync(layer, { recursive: true }).map((path) => join(layer, String(path))),
)
  .filter((path) => /\.tsx?$/.test(path) && !/^(benchmark\/tasks|candidates\/template)\//.test(path))
  .map((path) => {
    const text = readFileSync(path, "utf8");
    const imports = [...text.matchAll(/(?:\bfrom |\bimport\()"([^"]+)"/g)].map(([, name]) =>
      name.startsWith(".") ? join(dirname(path), name) : name,
    );
    return { path, text, imports };
  });

/** The library's public face is for scripts. */
const rank = (path: string) => LAYERS.indexOf(path === "index.js" ? "scripts" : path.split("/")[0]);
const pathsWhere = (holds) => sources.filter(holds).map(({ path }) => path);

describe("the layers", () => {
  it("import only from those above them, types included", () => {
    expect(sources.flatMap(({ imports }) => imports)).toContain("lib/errors.js");
    const upward = sources.flatMap(({ path, imports }) =>
      imports
        // The measurements borrow the tests' scripted endpoint.
        .filter(
          (name) => rank(name) > rank(path) || (name.startsWith("tests/") && !path.startsWith("scripts/measure/")),
        )
        .map((name) => `${path} → ${name}`),
    );
    expect(upward).toEqual([]);
  });

  it("keep only a handful of files at their top", () => {
    const loose = (layer: string) => pathsWhere(({ path }) => dirname(path) === layer).length;
    // scripts/ has one file for each command.
    expect(LAYERS.filter((layer) => layer !== "scripts" && loose(layer) > 12)).toEqual([]);
  });

  it("touch DuckDB only in the store", () => {
    const folders = pathsWhere(({ imports }) => imports.includes("@duckdb/node-api")).map(dirname);
    expect([...new Set(folders)]).toEqual(["store/database"]);
  });

  it("print and read the command line only in scripts", () => {
    const speaking = pathsWhere(({ text }) =>
      /^[^`"\n]*(?:console\.\w+\(|process\.(argv|stdout\.|stderr\.|exit\())/m.test(text),
    );
    expect([...new Set(speaking.map((path) => path.split("/")[0]))]).toEqual(["scripts"]);
  });

  it("do no I/O in analysis", () => {
    expect(
      pathsWhere(
        ({ path, imports }) =>
          path.startsWith("analysis/") && imports.some((name) => /^node:(?!path$|util$)/.test(name)),
      ),
    ).toEqual([]);
  });
});
