import { posix } from "node:path";
import { editsByProgram } from "./editing-programs.js";
import { ANY_FILE, type Edit, type Effect, patchEdits } from "./effects.js";

const MISSING_FILE = /^.*(not found|No such file|does not exist).*$/gm;

/** What a trajectory has shown of its files so far. */
export interface FileHistory {
  /** The files that the agent made, as against those that it found. */
  own: ReadonlySet<string>;
  /**
   * Normalises effects: each file gets one name, an edit that undoes the last one becomes a restore, and running a
   * script that edits files becomes those edits.
   */
  resolve(effects: readonly Effect[]): Effect[];
  /**
   * Records text that the agent was shown. A file that is named in it existed already, so the agent did not make it.
   */
  notice(text: string): void;
}

export function trackFiles(): FileHistory {
  const own = new Set<string>();
  const names = new Map<string, string[]>();
  const written = new Map<string, string>();
  const lastChange = new Map<string, Edit>();
  const seen = new Set<string>();
  const shown: string[] = [];
  let lastPatch: Edit[] = [];

  /** The work directory is not recorded, so an absolute path is the relative one that it ends in. */
  function nameOf(path: string): string {
    const known = names.get(posix.basename(path)) ?? [];
    const endsIn = (long: string, short: string): boolean => long.startsWith("/") && long.endsWith(`/${short}`);
    const same = known.find((name) => name === path || endsIn(name, path) || endsIn(path, name));
    if (same === undefined) names.set(posix.basename(path), [...known, path]);
    return same ?? path;
  }

  function wasListed(path: string): boolean {
    const tail = path.split("/").slice(-2).join("/");
    const base = posix.basename(path);
    return shown.some((text) => text.includes(tail) || text.includes(`\n${base}\n`) || text.includes(` ${base}\n`));
  }

  function record(change: Edit): Edit {
    const { path, how, added, removed } = change;
    if ((how === "write" || how === "append") && !seen.has(path) && !wasListed(path)) own.add(path);
    if (how === "write") written.set(path, added);
    if (how === "write" && /\.(patch|diff)$/.test(path)) lastPatch = patchEdits(added);
    const last = lastChange.get(path);
    const undoes = how === "change" && last?.added === removed && last.removed === added && added !== removed;
    if (undoes) lastChange.delete(path);
    else lastChange.set(path, change);
    return undoes ? { ...change, how: "restore" } : change;
  }

  function expanded(effect: Effect): Effect[] {
    if (effect.kind === "edit" && effect.path === ANY_FILE && effect.how === "change" && lastPatch.length > 0) {
      return lastPatch;
    }
    if (effect.kind !== "run" || effect.script === undefined) return [effect];
    const script = nameOf(effect.script);
    const edits = editsByProgram(written.get(script) ?? "").filter(({ path }) => !own.has(nameOf(path)));
    return edits.length > 0 && !posix.basename(script).startsWith("test") ? edits : [{ ...effect, script }];
  }

  function named(effect: Effect): Effect {
    if (!("path" in effect)) return effect;
    const path = nameOf(effect.path);
    const result = effect.kind === "edit" ? record({ ...effect, path }) : { ...effect, path };
    if (effect.kind === "read" || (effect.kind === "edit" && effect.how !== "delete")) seen.add(path);
    return result;
  }

  return {
    own,
    resolve: (effects) => effects.flatMap((effect) => expanded(effect).map(named)),
    notice(text) {
      shown.push(`\n${text}\n`.replace(MISSING_FILE, ""));
    },
  };
}
