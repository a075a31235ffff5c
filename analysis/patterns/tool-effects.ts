import { posix } from "node:path";
import type { ToolCall } from "../../harness/loop/messages.js";
import { parseBoundedJson } from "../../lib/input/nesting.js";
import { quote } from "../../lib/text/shell-quote.js";
import { ANY_FILE, type Effect, edit, patchEdits } from "./effects.js";
import { shellEffects } from "./shell-effects.js";

export interface Meaning {
  /** The shell script, if the call is one. */
  command: string | null;
  /** For a reader: the script, or the tool and its file. */
  label: string;
  effects: Effect[];
}

type Arguments = Record<string, unknown>;

const SHELL_TOOL = /bash|shell|terminal|exec|command|^run$|write_stdin/;
const WAITING_TOOL = /wait|sleep|poll|write_stdin|bashoutput|taskoutput/;
const INERT_TOOL =
  /search|grep|glob|find|^ls$|list|todo|plan|think|track|skill|fetch|finish|submit|complet|image|^(clock|goals)__|user_input/;

/** Codex sends a patch as bare text, and a model's JSON may be malformed. */
export function argumentsOf(call: ToolCall): Arguments {
  try {
    const value: unknown = parseBoundedJson(call.arguments);
    return typeof value === "string" ? { input: value } : Object(value);
  } catch {
    return { input: call.arguments };
  }
}

function textIn(args: Arguments, ...keys: string[]): string | undefined {
  return keys.map((key) => args[key]).find((value) => typeof value === "string");
}

function scriptIn(args: Arguments): string | undefined {
  const words = args.command ?? args.cmd;
  if (Array.isArray(words)) return words.map((word) => quote(String(word))).join(" ");
  return textIn(args, "command", "cmd", "keystrokes", "chars");
}

function fileEffects(tool: string, path: string, args: Arguments): Effect[] | undefined {
  const verb = textIn(args, "command") ?? tool;
  if (verb === "undo_edit") return [edit(path, "restore")];
  if (/read|view|open/.test(verb)) return [{ kind: "read", path }];
  if (/write|create/.test(verb)) return [edit(path, "write", textIn(args, "content", "file_text", "contents"))];
  if (/delete|remove/.test(verb)) return [edit(path, "delete")];
  if (!/edit|replace|insert/.test(verb)) return undefined;
  const changes: Arguments[] = Array.isArray(args.edits) ? args.edits.map(Object) : [args];
  return changes.map((change) =>
    edit(
      path,
      "change",
      textIn(change, "new_text", "new_string", "new_str", "newString", "newText", "new_source"),
      textIn(change, "old_text", "old_string", "old_str", "oldString", "oldText"),
    ),
  );
}

/** Knows our tools and those of mini-swe-agent, Terminus, Claude Code, Codex and OpenHands, by name and by argument. */
export function meaningOf(call: ToolCall): Meaning {
  const tool = call.name.toLowerCase();
  const args = argumentsOf(call);
  const command = SHELL_TOOL.test(tool) ? scriptIn(args) : undefined;
  if (command !== undefined) {
    // An empty line, or a key such as C-c, only attends to a program that is running.
    const attends = /^(C-\w|q)?$/.test(command.trim());
    return { command, label: command, effects: attends ? [{ kind: "wait" }] : shellEffects(command) };
  }
  const path = textIn(args, "path", "file_path", "filePath", "notebook_path", "absolute_path");
  const label = `${call.name} ${path ?? call.arguments.replace(/^\{\}$/, "")}`.trim();
  const meaning = (effects: Effect[]): Meaning => ({ command: null, label, effects });
  if (/patch/.test(tool)) {
    const patch = textIn(args, "input", "patch", "patchText", "command");
    // A script may have computed the patch, and then its text is not known.
    return meaning(
      patch === undefined && tool === "apply_patch" ? [edit(ANY_FILE, "change")] : patchEdits(patch ?? ""),
    );
  }
  const onFile = path === undefined ? undefined : fileEffects(tool, posix.normalize(path), args);
  if (onFile) return meaning(onFile);
  if (WAITING_TOOL.test(tool)) return meaning([{ kind: "wait" }]);
  return meaning(INERT_TOOL.test(tool) ? [] : [{ kind: "run", tests: /(^|_)tests?$/.test(tool), hidesExit: false }]);
}
