import { mkdirSync, statSync } from "node:fs";
import { posix, resolve } from "node:path";
import { decodeExactly } from "../../harness/workflow/backlog/encoding.js";
import { PLANNING, scaffold, skillFile } from "../../harness/workflow/backlog/layout.js";
import { skillName, skillsListed } from "../../harness/workflow/backlog/planning.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { readProjectFile, writeProjectFile } from "./project-files.js";
import { findSkill } from "./skill-sources.js";

export interface Initialised {
  /** Paths in the folder, skills' files among them. */
  created: string[];
  kept: string[];
  /** The listed skills that are now in place, by name. */
  skills: string[];
  warnings: string[];
}

/** Scaffolds the backlog's files, and copies in the skills that the planning file lists. It overwrites nothing. */
export async function initWork(directory: string, options: { skills?: string[] } = {}): Promise<Initialised> {
  const project = resolve(directory);
  const folders = (options.skills ?? []).map((folder) => resolve(folder));
  const missing = folders.find((folder) => !statSync(folder, { throwIfNoEntry: false })?.isDirectory());
  if (missing) throw new InputError(`${missing} is not a folder. Name one that holds skills, each with its SKILL.md.`);
  try {
    mkdirSync(project, { recursive: true });
  } catch (error) {
    throw new InputError(`Cannot make the folder ${project}: ${messageOf(error)}.`);
  }
  const done: Initialised = { created: [], kept: [], skills: [], warnings: [] };
  const has = (path: string): boolean => readProjectFile(project, path) !== null;
  const create = (path: string, bytes: string | Uint8Array, mode?: number): void => {
    const isThere = has(path);
    if (!isThere) writeProjectFile(project, path, bytes, mode);
    done[isThere ? "kept" : "created"].push(path);
  };
  for (const [path, text] of scaffold(null)) create(path, text);
  for (const listed of skillsListed(decodeExactly(readProjectFile(project, PLANNING) ?? Buffer.of(), PLANNING))) {
    const name = skillName(listed);
    if (done.skills.includes(name)) continue;
    const found = has(skillFile(name)) ? [] : findSkill(project, listed, folders);
    if (typeof found === "string") {
      done.warnings.push(found);
      continue;
    }
    if (found.length === 0) done.kept.push(skillFile(name));
    for (const { path, bytes, mode } of found) create(posix.join(skillFile(name), "..", path), bytes, mode);
    done.skills.push(name);
  }
  return done;
}
