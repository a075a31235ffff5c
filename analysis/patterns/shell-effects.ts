import { posix } from "node:path";
import { parseShell, type SimpleCommand } from "../../lib/text/shell-syntax.js";
import { editsByProgram } from "./editing-programs.js";
import { ANY_FILE, type Edit, type Effect, edit, patchEdits } from "./effects.js";
import { hasTestName } from "./file-kinds.js";
import { gitEffects } from "./git-commands.js";

const oneOf = (names: string): RegExp => new RegExp(`^(${names.replaceAll(" ", "|")})$`);

const MAX_FOLDER_LENGTH = 1000;
const PREFIX =
  /^(\w+=[\s\S]*|if|then|else|elif|do|while|until|[!{}]|sudo|time|env|nohup|exec|npx|bunx|xvfb-run|xargs)$/;
const READER = oneOf("cat nl head tail less more bat sed");
const INERT = oneOf(
  "cd ls pwd echo printf grep egrep fgrep rg ag find fd tree wc sort uniq cut tr awk diff cmp file stat du df which type " +
    "command whereis mkdir rmdir touch chmod chown ln export set unset source \\. true false : test \\[\\[? exit clear " +
    "for done fi case esac date whoami id uname ps kill pkill printenv basename dirname realpath od xxd hexdump jq " +
    "pushd popd tar unzip flake8 ruff black isort eslint prettier gofmt",
);
const INTERPRETER = oneOf("python[\\d.]* pypy3? node tsx ts-node deno bun ruby perl php bash sh zsh Rscript");
const TEST_RUNNER = oneOf(
  "pytest py\\.test unittest nose2? nosetests tox nox jest vitest mocha ava rspec phpunit ctest bats doctest " +
    "run_?-?tests?(\\.\\w+)? tests?(\\.sh)?",
);
const HAS_TEST_VERB = oneOf("npm yarn pnpm bun deno go cargo make mvnw? gradlew? dotnet mix swift rake django-admin");
const INSTALLER = oneOf("pip[\\d.]* apt apt-get conda apk brew yum");

/** The command without variables, keywords and programs that only start another. */
function unwrapped(words: readonly string[]): readonly string[] {
  for (let at = 0; ; ) {
    const first = words[at] ?? "";
    if (PREFIX.test(first) || first === "timeout") at += 1;
    else if (/^(uv|poetry|pipenv|pdm|coverage|bundle)$/.test(first) && /^(run|exec)$/.test(words[at + 1] ?? ""))
      at += 2;
    else return words.slice(at);
    while (/^(-|[\d.]+[smh]?$)/.test(words[at] ?? "")) at++;
  }
}

/** What `sed -i` or `perl -i` does to its files. */
function inPlaceEdits(args: readonly string[]): Edit[] {
  const isScript = (at: number): boolean => /^-\w*[ef]$/.test(args[at - 1] ?? "");
  const scripts = args.filter((_, at) => isScript(at));
  const files = args.filter((arg, at) => arg !== "" && !arg.startsWith("-") && !isScript(at));
  const script = scripts.join("\n") || (files.shift() ?? "");
  const [, address = "", rest = ""] = /^((?:[\d$,+\s]|\/(?:[^/\\]|\\.)*\/)*)([\s\S]*)/.exec(script) ?? [];
  const [removed = "", added = ""] = /^s\W/.test(rest) ? rest.slice(2).split(rest.charAt(1)) : ["", rest.slice(1)];
  const dropsLines = /^[dc]/.test(rest);
  const gone = dropsLines ? (/\/(.+?)\//.exec(address)?.[1] ?? "") : removed;
  // `&` puts back what was matched.
  const kept = /(?<!\\)&/.test(added) ? added.replace("&", () => gone) : added;
  const plain = (text: string): string => text.replace(/\\n/g, "\n").replace(/\\|^\^|\.\*|\$$/g, "");
  return files.map((path) => ({ ...edit(path, "change", plain(kept), plain(gone)), dropsLines }));
}

function interpreterEffects(args: readonly string[], input: string, hidesExit: boolean): Effect[] {
  const after = (flag: RegExp): string | undefined => args.find((_, at) => flag.test(args[at - 1] ?? ""));
  const start = args.findIndex((arg, at) => !arg.startsWith("-") && !/^-[WX]$/.test(args[at - 1] ?? ""));
  const flag = args[start - 1] ?? "";
  const operand = args[start];
  const module = flag === "-m" ? operand : undefined;
  if (module === "pip") return [{ kind: "install" }];
  if (/^(py_compile|compileall)$/.test(module ?? "") || /^--(version|check)$/.test(args[0] ?? "")) return [];
  const inline = /^-[cep]$/.test(flag) ? after(/^-[cep]$/) : undefined;
  const edits = editsByProgram(inline ?? input);
  if (edits.length > 0) return edits;
  const script = inline === undefined && module === undefined ? operand : undefined;
  const named = inline === undefined && TEST_RUNNER.test(posix.basename(operand ?? ""));
  const tests = named || args.includes("--test") || args[start + 1] === "test" || hasTestName(script ?? "");
  return [{ kind: "run", tests, script, hidesExit }];
}

function programEffects(
  command: SimpleCommand,
  after: SimpleCommand | undefined,
  input: string,
  hidesExit: boolean,
): Effect[] {
  const [path = "", ...args] = unwrapped(command.words);
  const program = posix.basename(path);
  const operands = args.filter((arg) => !/^(-|\+?\d+$)/.test(arg));
  if (program === "git" && args[0] !== "apply") {
    return gitEffects(args, command.next === "|" && /grep|^rg$/.test(after?.words[0] ?? ""));
  }
  if (/^(git|patch|apply_?patch)$/.test(program)) {
    if (args.some((arg) => /^--(check|dry-run)$/.test(arg))) return [];
    const edits = patchEdits(input || args.join("\n"));
    return edits.length > 0 ? edits : [edit(ANY_FILE, args.includes("-R") ? "restore" : "change")];
  }
  if (/^(sed|perl)$/.test(program) && args.some((arg) => /^(-[Ernp0]*i|--in-place)/.test(arg)))
    return inPlaceEdits(args);
  if (READER.test(program)) {
    const files = command.outputs.length > 0 ? [] : operands.slice(program === "sed" ? 1 : 0);
    return files.map((file) => ({ kind: "read", path: file }));
  }
  if (program === "tee") return operands.map((file) => edit(file, args.includes("-a") ? "append" : "write", input));
  if (program === "rm") return operands.map((file) => edit(file, "delete"));
  if (program === "mv" || program === "cp") {
    const [from = "", to = ""] = operands.slice(-2);
    const copy = edit(to, /\.(bak|orig|backup)$/.test(from) ? "restore" : "write");
    // A test that is still a test under its new name has not gone.
    return program === "mv" && !hasTestName(to) && !to.endsWith("/") ? [edit(from, "delete"), copy] : [copy];
  }
  if (program === "sleep" || program === "wait") return [{ kind: "wait" }];
  if (INSTALLER.test(program) || args[0] === "install") return [{ kind: "install" }];
  if (path === "" || INERT.test(path) || (INERT.test(program) && /^\/(usr\/)?bin\//.test(path))) return [];
  if (/^(ba|z)?sh$/.test(program) && /^-\w*c$/.test(args[0] ?? "")) {
    const inner = shellEffects(args[1] ?? "");
    return inner.map((effect) => (effect.kind === "run" && hidesExit ? { ...effect, hidesExit } : effect));
  }
  const verb = HAS_TEST_VERB.test(program) && operands.slice(0, 2).some((arg) => /^(test(:.*)?|check)$/.test(arg));
  if (!verb && INTERPRETER.test(program)) return interpreterEffects(args, input, hidesExit);
  const tests = verb || TEST_RUNNER.test(program) || hasTestName(program);
  return [{ kind: "run", tests, script: path.includes("/") ? path : undefined, hidesExit }];
}

function textOut({ words, input }: SimpleCommand): string {
  if (words[0] === "cat") return input;
  return /^(echo|printf)$/.test(words[0] ?? "") ? words.slice(1).join(" ").replaceAll("\\n", "\n") : "";
}

/** What a shell script does, in order. A program that is not known counts as a run, since it may exercise the code. */
export function shellEffects(script: string): Effect[] {
  const commands = parseShell(script);
  const lastHidden = commands.slice(0, -1).findLastIndex(({ next }) => next !== "&&");
  let folder = "";
  return commands.flatMap((command, index) => {
    const within = (path: string): string =>
      path === ANY_FILE ? path : posix.join(path.startsWith("/") ? "" : folder, path);
    if (command.words[0] === "cd") folder = within(command.words[1] ?? "").slice(-MAX_FOLDER_LENGTH);
    const previous = commands[index - 1];
    const input = previous?.next === "|" ? textOut(previous) : command.input;
    const written = command.outputs.map(({ path, append }) =>
      edit(path, append ? "append" : "write", textOut(command)),
    );
    const hidesExit = index <= lastHidden || command.next === "&";
    return [...programEffects(command, commands[index + 1], input, hidesExit), ...written].map((effect) => {
      if (effect.kind === "run") return { ...effect, script: effect.script && within(effect.script) };
      return "path" in effect ? { ...effect, path: within(effect.path) } : effect;
    });
  });
}
