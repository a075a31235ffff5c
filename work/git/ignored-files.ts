import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { pathPrefixes, readStored, stateFolder, writeJson } from "../folder.js";
import { innermost, LIST_IGNORED } from "./excludes.js";
import { fromByteString, type Repository } from "./repository.js";

/**
 * The paths that git ignores, or ignored at an earlier command, so that a model that rewrites .gitignore gets none of
 * them committed. One is forgotten when it is gone, or when the user has added it to git.
 */
export async function rememberIgnored({ directory, list }: Repository): Promise<string[]> {
  const listPath = join(stateFolder(directory), "ignored.json");
  const tracked = new Set((await list(["ls-files", "-z"])).map(fromByteString).flatMap(pathPrefixes));
  const earlier = (readStored(listPath, z.array(z.string())) ?? []).filter(
    (path) => !tracked.has(path) && existsSync(join(directory, path)),
  );
  const now = innermost(await list(LIST_IGNORED)).map(fromByteString);
  const ignored = [...new Set([...earlier, ...now])];
  writeJson(listPath, ignored);
  return ignored;
}
