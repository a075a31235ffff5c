import { basename } from "node:path/posix";
import { parseShell, type SimpleCommand } from "../../../lib/text/shell-syntax.js";

const PREFIX = /^(\w+=.*|sudo|env|exec|time|nohup|command|npx|bunx|-y|--yes|if|then|else|elif|do|!|\{)$/s;
const RUNNER = /^(?:(?:uv|poetry|pipenv) run|(?:bundle|pnpm|npm) exec|python[\d.]* -m) /;

/** Commands that clearly never exit. Any others are caught by their timeout. */
const ENDLESS = [
  /^(?:npm|pnpm|yarn|bun)(?: run)? (?:dev|serve|watch|preview|\w+:watch)$/,
  /^(?:http\.server|SimpleHTTPServer|uvicorn|gunicorn|http-server|live-server|nodemon|ptw|watch|serve)(?: |$)/,
  /^(?:flask(?: --app \S+)?|streamlit) run(?: |$)/,
  /^(?:next|nuxt|astro|ng|webpack|hugo|jekyll|mkdocs|rails|cargo|vitest) (?:dev|start|serve|server|watch)(?: |$)/,
  /^vite(?: (?:dev|serve|preview|--\S+)(?: |$)|$)/,
  /^(?:python[\d.]* )?(?:\S*\/)?manage\.py runserver|^php -S |^sleep infinity$/,
  /^(?:tail|journalctl) (?:.* )?(?:-[a-zA-Z]*[fF]|--follow(?:=\w+)?)(?: |$)/,
  /^(?:npm|pnpm|yarn|node|jest|vitest|mocha|tsc|webpack|vite) (?:.* )?--watch(?:All)?(?:=true)?(?: (?!false)|$)/,
  /^tsc (?:.* )?-w(?: |$)/,
];
const INFO_FLAG = / (?:--help|--version|--check-config)(?: |$)/;
/** Commands that check nothing. */
const NO_OP = /^(?:true|:|echo|printf|touch|pwd|date|whoami|sleep|cd|export|set|exit|fi|done|\}|)$/;

function wordsOf({ words }: SimpleCommand): string[] {
  const start = words.findIndex((word) => !PREFIX.test(word));
  const [program = "", ...rest] = start < 0 ? [] : words.slice(start);
  return [basename(program), ...rest];
}

function lineOf(command: SimpleCommand): string {
  const [program, ...rest] = wordsOf(command);
  return [program, ...rest].join(" ").replace(RUNNER, "").replace(RUNNER, "");
}

function isNoOp(command: SimpleCommand): boolean {
  const [program = "", ...rest] = wordsOf(command);
  if (program === "ls") return rest.every((word) => word.startsWith("-") || word === ".");
  // `exit $code` passes on a result, and `X=$(...)` has the exit status of its inner command.
  if (program === "exit" && rest.some((word) => word.includes("$"))) return false;
  return NO_OP.test(program) && (program !== "" || !command.words.some((word) => word.includes("$(")));
}

const exitsWithFailure = (command: SimpleCommand): boolean => /^exit (?!0$)/.test(lineOf(command));

/** Why a command cannot serve as validation, or null. */
export function commandProblem(script: string): string | null {
  if (script.includes("\0")) return "holds a NUL byte";
  const commands = parseShell(script);
  const waited = commands.filter((_, at) => commands.slice(at).find(({ next }) => next !== "|")?.next !== "&");
  const endless = waited.find((command) => {
    const line = lineOf(command);
    return command.next !== "|" && !INFO_FLAG.test(line) && ENDLESS.some((pattern) => pattern.test(line));
  });
  if (endless) return "never ends. Use a test, or start the server with & and then check it and kill it";
  if (waited.every(isNoOp)) {
    return waited.length < commands.length
      ? "only starts something in the background. Check its result too"
      : "checks nothing. Use a command that fails when the work is wrong";
  }
  const last = commands.at(-1);
  const previous = commands.at(-2);
  const canStop = commands.some((command) => exitsWithFailure(command) || /^set -\w*e/.test(lineOf(command)));
  if (last && previous?.next === "||" && isNoOp(last) && !canStop) return "hides its own failure. Drop the || part";
  return null;
}

export function commandProblems(commands: readonly string[]): string[] {
  return commands.flatMap((command) => {
    const problem = commandProblem(command);
    return problem ? [`\`${command}\` ${problem}.`] : [];
  });
}
