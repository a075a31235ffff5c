import { z } from "zod";
import { fromByteString, type Repository } from "./repository.js";
import { dirtyPaths, type Exclusions } from "./staging.js";

/** What a run did to the folder. Files that git ignores, and secret ones, are not counted. */
export const changesSchema = z.object({
  /** The git tree of the folder before the run, and that of the folder as the run left it. */
  before: z.string().regex(/^[0-9a-f]+$/),
  after: z.string().regex(/^[0-9a-f]+$/),
  files: z.array(z.object({ path: z.string(), change: z.enum(["added", "changed", "deleted"]) })),
  uncommitted: z.array(z.string()),
});
export type Changes = z.output<typeof changesSchema>;

const CHANGE_OF_STATUS: Record<string, Changes["files"][number]["change"]> = { A: "added", D: "deleted" };

export async function changesBetween(
  repository: Repository,
  exclusions: Exclusions,
  before: string,
  after: string,
): Promise<Changes> {
  const fields = await repository.list(["diff-tree", "-r", "-z", "--name-status", "--no-renames", before, after]);
  const files: Changes["files"] = [];
  for (let at = 0; at < fields.length; at += 2) {
    const [status = "", path = ""] = fields.slice(at, at + 2);
    files.push({ path: fromByteString(path), change: CHANGE_OF_STATUS[status] ?? "changed" });
  }
  return { before, after, files, uncommitted: await dirtyPaths(repository, exclusions) };
}
