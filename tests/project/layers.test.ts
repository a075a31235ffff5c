import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";

const LAYERS = ["harness", "benchmark", "analysis", "candidates", "experiments", "reports", "scripts"];

const sources = LAYERS.flatMap((layer) =>
  readdirSync(layer, { recursive: true }).map((path) => join(layer, String(path))),
)
  .filter((path) => path.endsWith(".ts") && !/^(benchmark\/tasks|candidates\/template)\//.test(path))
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
  it("import one way only", () => {
    expect(sources.flatMap(({ imports }) => imports)).toContain("lib/errors.js");
    const upward = sources.flatMap(({ path, imports }) =>
      imports
        .filter((name) => rank(name) > rank(path) || /^(tests|bench)\//.test(name))
        .map((name) => `${path} → ${name}`),
    );
    expect(upward).toEqual([]);
  });

  it("touch DuckDB only in the store", () => {
    const folders = pathsWhere(({ imports }) => imports.includes("@duckdb/node-api")).map(dirname);
    expect([...new Set(folders)]).toEqual(["experiments/store"]);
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
