import { posix } from "node:path";
import { quote } from "../../../lib/text/shell-quote.js";
import { languageOf } from "./tokens.js";

const FOREIGN = /(^|\/)(node_modules|\.[^/.][^/]*|venv|site-packages|dist|vendor)\//;
const TEST_FOLDER = /(^|\/)(tests?|specs?|__tests__|testing)\//i;
const TEST_FILE =
  /(^|[/._-])((run_?)?tests?|conftest)([._-][^/]*)?\.\w+$|[._-]spec\.\w+$|[a-z]Tests?\.\w+$|(^|\/)test[A-Z]\w*\.\w+$/;
const SCRIPT_OF_CHECKS = /(^|\/)(run[_-]?)?(check|verify|selftest|smoke)\w*\.\w+$/;

export function isTestPath(path: string): boolean {
  return TEST_FOLDER.test(path) || TEST_FILE.test(path);
}

/** A custom test script may have any name, so its content counts too. */
export function isTest(path: string, text: string): boolean {
  if (isTestPath(path)) return true;
  if (/["']node:test["']|^[ \t]*(import|from) (unittest|pytest)\b/m.test(text)) return true;
  const exportsCode = /^(export |(module\.)?exports\b)/m.test(text);
  if (exportsCode) return false;
  if (/^assert\b/m.test(text)) return true;
  const setsExitCode = /\b(process|sys)\.exit|\bSystemExit\b/.test(text);
  if (setsExitCode && /["'`][^\w"'`]*(FAIL|not ok)|\bpassed\b/.test(text)) return true;
  return SCRIPT_OF_CHECKS.test(path) && (setsExitCode || /\bassert\b/.test(text));
}

/** JavaScript and Python files inside the work directory, without repeats. */
export function codePaths(paths: readonly string[]): string[] {
  const inside = paths.map((path) => posix.normalize(path)).filter((path) => !/^(\/|\.\.\/)/.test(path));
  return [...new Set(inside)].filter((path) => languageOf(path) !== null && !FOREIGN.test(path));
}

/** Files that prose or a traceback names. The work directory is unknown, so a full path gives its last parts. */
export function pathsMentioned(text: string): string[] {
  const named = text.match(/(?<![\w./-])[\w./-]+\.(?:[cm]?js|py)\b/g) ?? [];
  const tails = (path: string): string[] => [1, 2].map((parts) => path.split("/").slice(-parts).join("/"));
  return codePaths(
    named.filter((path) => path !== "Node.js").flatMap((path) => (path.startsWith("/") ? tails(path) : [path])),
  );
}

/** Where a file's imports may be. Some will not exist. */
export function pathsImported(path: string, text: string): string[] {
  const folder = posix.dirname(path);
  const relative = [...text.matchAll(/(?:require\(|from |import\()["'](\.[^"']*)["']/g)].map(([, name = ""]) =>
    posix.join(folder, languageOf(name) ? name : `${name}.js`),
  );
  const modules = [...text.matchAll(/^(?:from|import) \.?([\w.]+)/gm)].flatMap(([, name = ""]) => {
    const file = `${name.replaceAll(".", "/")}.py`;
    return /^(unittest|pytest|sys|os|re|math)$/.test(name) ? [] : [file, posix.join(folder, file)];
  });
  return codePaths(languageOf(path) === "python" ? modules : relative);
}

/** For a harness without run_tests: the command that the instruction gives, else the usual one for the test files. */
export function guessTestCommand(instruction: string, files: ReadonlyMap<string, string>): string | null {
  const given = /`((?:npm (?:run )?test|pytest|(?:node|python3?|bash|sh) [^`\n]*(?:test|check))[^`\n]*)`/;
  const command = given.exec(instruction)?.[1];
  if (command !== undefined) return command;
  const commands = [...files]
    .filter(([path, text]) => isTest(path, text) && !/(__init__|conftest)\.py$/.test(path))
    .map(([path, text]) => {
      if (languageOf(path) === "javascript") return `node ${quote(path)}`;
      let runner = "";
      if (/\bunittest\b/.test(text)) runner = "-m unittest ";
      else if (/^def test/m.test(text) && !text.includes("__main__")) runner = "-m pytest -q ";
      return `PYTHONPATH=.:${quote(posix.dirname(path))} python3 -B ${runner}${quote(path)}`;
    });
  return commands.length > 0 ? commands.join(" && ") : null;
}
