/** The path of an edit whose files cannot be told. */
export const ANY_FILE = "*";

export interface Edit {
  kind: "edit";
  path: string;
  /** `write` replaces the whole file. `restore` takes back an earlier edit. */
  how: "write" | "append" | "change" | "delete" | "restore";
  /** The text that was removed and the text that was added, or "" where that is not known. */
  removed: string;
  added: string;
  /** It dropped lines that it named only by number or by pattern. */
  dropsLines?: boolean;
}

export interface Run {
  kind: "run";
  /** Whether it is a test runner or a test file, as against any other program. */
  tests: boolean;
  /** The file that was run. */
  script?: string;
  /** A pipe or a later command set the exit code. */
  hidesExit: boolean;
}

/** What a call does, whichever tool or shell command it went through. */
export type Effect =
  | Edit
  | Run
  | { kind: "read"; path: string }
  /** A tool would not read or change this file. */
  | { kind: "refused"; path: string }
  | { kind: "history"; command: string }
  | { kind: "stash"; hidden: boolean }
  | { kind: "install" }
  | { kind: "wait" };

export function edit(path: string, how: Edit["how"], added = "", removed = ""): Edit {
  return { kind: "edit", path, how, added, removed };
}

/** The edits in a unified diff, or in the patch format of Codex. */
export function patchEdits(patch: string): Edit[] {
  const edits: Edit[] = [];
  const lines = patch.split("\n");
  for (const [index, line] of lines.entries()) {
    const [, verb, named] = /^\*\*\* (Add|Update|Delete) File: (.+)/.exec(line) ?? [];
    const after = /^\+\+\+ (?:b\/)?(\S+)/.exec(line)?.[1];
    const before = after && /^--- (?:a\/)?(\S+)/.exec(lines[index - 1] ?? "")?.[1];
    const current = edits.at(-1);
    if (named && verb === "Add") edits.push(edit(named.trim(), "write"));
    else if (named) edits.push(edit(named.trim(), verb === "Delete" ? "delete" : "change"));
    else if (before && after === "/dev/null") edits.push(edit(before, "delete"));
    else if (before && after) edits.push(edit(after, before === "/dev/null" ? "write" : "change"));
    else if (current && line.startsWith("+")) current.added += `${line.slice(1)}\n`;
    else if (current && /^-(?!-- )/.test(line)) current.removed += `${line.slice(1)}\n`;
  }
  return edits;
}
