import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { extname, join, resolve } from "node:path";
import { describe, expect, it } from "vitest";
import { loadTasks } from "../../benchmark/load/load-tasks.js";
import { tempFolder, writeFiles } from "../support/files.js";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const run = (program, args, cwd) => execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" });

/** The tarball, unpacked as npm would. Only the declared dependencies are linked in, so no network is needed. */
function install(folder) {
  const [{ filename }] = JSON.parse(
    run("npm", ["pack", "--json", "--ignore-scripts", "--pack-destination", folder], "."),
  );
  const home = join(folder, "node_modules", "harness-lab");
  const scopes = Object.keys(manifest.dependencies).map((name) => join(folder, "node_modules", name, ".."));
  for (const place of [home, ...scopes]) mkdirSync(place, { recursive: true });
  run("tar", ["-xzf", filename, "-C", home, "--strip-components=1"], folder);
  for (const name of Object.keys(manifest.dependencies))
    symlinkSync(resolve("node_modules", name), join(folder, "node_modules", name));
  return home;
}

describe("the package", () => {
  it("holds the same tasks, and works from another folder as a command and as a typed library", () => {
    const folder = tempFolder();
    const home = install(folder);
    const hashes = (paths) => loadTasks(paths).tasks.map(({ name, hash }) => [name, hash]);
    expect(hashes([join(home, "benchmark", "tasks")])).toEqual(hashes([]));

    // With the clone's package.json beside them, they would look for the library's source.
    expect(readdirSync(join(home, "scripts", "notebooks")).map(extname)).toEqual([".ts", ".ts", ".ts", ".ts"]);

    const bin = (...args) => run(process.execPath, [join(home, manifest.bin["harness-lab"]), ...args], folder);
    bin("candidates", "new", "./mine", "--extends", "careful");
    const task = join(home, "benchmark", "tasks", "js-editor-undo");
    const { arms } = JSON.parse(
      bin("run-benchmark", "--harness", "./mine", "--tasks", task, "--sandbox", "host", "--json"),
    );
    expect(arms).toMatchObject([{ harness: "mine", trials: 1, ungraded: 0 }]);

    const bundle = `import("./dist/reports/dashboard/bundle.js").then((m) => m.dashboardHtml()).then((page) => console.log(page.html))`;
    expect(run(process.execPath, ["-e", bundle], home)).toContain("Skip to the content");

    writeFiles(folder, {
      "package.json": { type: "module" },
      "use.ts": `import { compare, queryStore } from "harness-lab";
        // @ts-expect-error: the types are real, and not any
        export const wrong = () => compare({ repeats: "two" });
        console.log(JSON.stringify(await queryStore(".harness-lab", "SELECT harness FROM trials")));`,
    });
    run(
      resolve("node_modules/.bin/tsc"),
      ["--strict", "--module", "nodenext", "--target", "es2023", "use.ts", "mine/count-lines.ts"],
      folder,
    );
    expect(run(process.execPath, ["use.js"], folder)).toBe('[{"harness":"mine"}]\n');
  });

  it("names no download address in its lockfile", () => {
    expect(readFileSync("package-lock.json", "utf8")).not.toContain('"resolved"');
  });
});
