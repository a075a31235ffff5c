import { describe, expect, it } from "vitest";
import { textFile } from "../../../benchmark/load/git-tree.js";
import { commandsForFiles } from "../../../benchmark/make-tasks/suggest/suggest-commands.js";

const suggest = (files: Record<string, string>) =>
  commandsForFiles(Object.entries(files).map(([path, text]) => textFile(path, text)));

describe("the commands that a project's files suggest", () => {
  it.each([
    [{ test: "jest" }, "npm test"],
    [{ test: "pnpm lint && vitest run --typecheck", lint: "eslint ." }, "npx vitest run --typecheck"],
    [{ pretest: "xo", test: "npm run unit && tsd", unit: "mocha -R dot" }, "npx mocha -R dot"],
    [{ test: 'echo "Error: no test specified" && exit 1' }, "node --test"],
  ])("leave out all but the tests of %o", (scripts, testCommand) => {
    expect(suggest({ "package.json": `\uFEFF${JSON.stringify({ scripts })}` })).toEqual({ testCommand });
  });

  it("build what the tests import, with the package manager that wrote the lock file", () => {
    const manifest = { scripts: { test: "ava", build: "tsc" }, devDependencies: { ava: "6" } };
    const files = { "package.json": JSON.stringify(manifest), "test/a.js": 'import "../dist/a.js"' };
    expect(suggest({ ...files, "pnpm-lock.yaml": "lockfileVersion: '6.0'" })).toEqual({
      testCommand: "pnpm run build && pnpm test",
      setup: expect.stringMatching(/pnpm@8 && pnpm install/),
    });
  });

  it("install a Python project's locked test packages, and never its own release", () => {
    const pyproject = `[build-system]
[project]
name = "my_lib"
dependencies = ["attrs>=20"]
optional-dependencies = { test = ["My-Lib[fast]"], docs = ["sphinx"] }
[dependency-groups]
base = ["pytest"]
tests = [{ include-group = "base" }]`;
    const lock = '[[package]]\nname = "pytest"\nversion = "8.0.0"';
    const files = { "pyproject.toml": pyproject, "uv.lock": lock, "tests/test_a.py": "", "package.json": "{}" };
    expect(suggest(files)).toEqual({
      setup: "python3 -m pip install 'attrs>=20' pytest==8.0.0",
      install: "python3 -m pip install -e '.[test]'",
      testCommand: "python3 -m pytest -q",
    });
  });

  it("install a requirements file with the source if it names the project", () => {
    expect(suggest({ "requirements.txt": "six", "requirements-dev.txt": "-e .\r\n", "tests.py": "" })).toEqual({
      setup: "python3 -m pip install -r requirements.txt && python3 -m pip install pytest",
      install: "python3 -m pip install -r requirements-dev.txt",
      testCommand: "python3 -m pytest -q tests.py",
    });
  });

  it("follow the main language, and are absent where nothing says", () => {
    expect(suggest({ "go.mod": "", "a.go": "", "package.json": "{}" })?.testCommand).toBe("go test ./...");
    expect(suggest({ "README.md": "", "package.json": "{ broken" })).toBeNull();
  });
});
