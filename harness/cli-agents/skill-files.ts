import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { listFiles } from "../../lib/files/tree.js";
import { readBytes } from "../../lib/input/read-bytes.js";
import { HARNESS_FILE } from "../config/find-harness.js";

/** What lies beside a SKILL.md, such as scripts and references: base64 by relative path. */
export type SkillFiles = Record<string, string>;

/** Where our own loop puts a skill that has files, below the work directory. */
export const SKILLS_FOLDER = ".agents/skills";

const IGNORED = /(^|\/)(\.DS_Store|\.git|__pycache__|node_modules)(\/|$)/;

export function belongsToSkill(path: string): boolean {
  return path !== "SKILL.md" && !IGNORED.test(path);
}

/** Undefined for a skill that is a lone file. Links are left out, as they could point anywhere on the host. */
export function filesBeside(skillFile: string): SkillFiles | undefined {
  const folder = dirname(skillFile);
  if (basename(skillFile) !== "SKILL.md" || existsSync(join(folder, HARNESS_FILE))) return undefined;
  const paths = listFiles(folder, belongsToSkill);
  if (paths.length === 0) return undefined;
  return Object.fromEntries(
    paths.map((path) => [path, readBytes(join(folder, path), { limit: "textFileBytes" }).toString("base64")]),
  );
}
