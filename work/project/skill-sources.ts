import { existsSync, lstatSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { staysInside } from "../../candidates/edit/layer.js";
import { belongsToSkill } from "../../harness/cli-agents/skill-files.js";
import { PLANNING, shippedSkills } from "../../harness/workflow/backlog/layout.js";
import { skillName } from "../../harness/workflow/backlog/planning.js";
import { suggest } from "../../lib/errors.js";
import { listFiles } from "../../lib/files/tree.js";
import { readBytes } from "../../lib/input/read-bytes.js";
import { isWithin } from "../../lib/paths.js";

export interface SkillFile {
  path: string;
  bytes: Uint8Array;
  mode: number;
}

const MAIN = "SKILL.md";

const fileAt = (file: string, path: string): SkillFile => ({
  path,
  bytes: readBytes(file, { limit: "textFileBytes" }),
  mode: lstatSync(file).mode & 0o100 ? 0o777 : 0o666,
});

/** SKILL.md comes last, so a copy that was cut short is finished by the next. */
function skillAt(file: string): SkillFile[] {
  const folder = dirname(file);
  const beside = basename(file) === MAIN ? listFiles(folder, belongsToSkill) : [];
  return [...beside.map((path) => fileAt(join(folder, path), path)), fileAt(file, MAIN)];
}

function isPlainFile(project: string, file: string): boolean {
  if (!existsSync(file)) return false;
  return isWithin(file, project) ? staysInside(project, relative(project, file)) : lstatSync(file).isFile();
}

/** The skills in the folders that the user named, by name. A folder may itself be one skill. */
function skillsIn(project: string, folders: readonly string[]): Map<string, string> {
  const files = folders.flatMap((folder) =>
    existsSync(join(folder, MAIN))
      ? [join(folder, MAIN)]
      : readdirSync(folder).map((name) => join(folder, name, name.endsWith(".md") ? "" : MAIN)),
  );
  const skills = files.filter((file) => isPlainFile(project, file));
  return new Map(skills.reverse().map((file) => [skillName(file), file]));
}

/**
 * A listed skill's files, or why there are none. A model can edit the list, so outside the project and the user's
 * `folders` a path must lead to a SKILL.md, and not to just any of the user's notes.
 */
export function findSkill(project: string, listed: string, folders: readonly string[]): SkillFile[] | string {
  if (/\/|\.md$/i.test(listed)) {
    const places = [project, join(project, dirname(PLANNING))].map((base) =>
      resolve(base, listed.replace(/^~(?=\/)/, homedir())),
    );
    const isOffered = (file: string): boolean =>
      basename(file) === MAIN || [project, ...folders].some((folder) => isWithin(file, folder));
    const files = places.map((place) => (/\.md$/i.test(place) ? place : join(place, MAIN)));
    const file = files.find((one) => isOffered(one) && isPlainFile(project, one));
    const rule = `Give a folder that holds a ${MAIN}, or a markdown file in the project. Links are not followed.`;
    return file ? skillAt(file) : `${PLANNING} lists the skill "${listed}", and there is none at that path. ${rule}`;
  }
  const name = skillName(listed);
  const own = skillsIn(project, folders);
  const shipped = shippedSkills();
  const file = own.get(name);
  const text = shipped.get(name);
  if (file) return skillAt(file);
  if (text) return [{ path: MAIN, bytes: Buffer.from(text), mode: 0o666 }];
  return `${PLANNING} lists the unknown skill "${listed}". ${suggest(name, new Set([...own.keys(), ...shipped.keys()]))}`;
}
