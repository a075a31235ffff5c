import { type BigIntStats, lstatSync, readdirSync } from "node:fs";
import { codeOf } from "../../lib/errors.js";
import { PRIVATE_FOLDER } from "../folder.js";
import { toByteString } from "../git/repository.js";

/** Paths are relative to the folder, and are bytes held as Latin-1, as git's are. */
export interface Listing {
  /** Plain files and links. */
  files: Map<string, BigIntStats>;
  /** Folders that this user may not look into. */
  unreadable: string[];
}

/** The form in which `node:fs` takes a path whose name need not be UTF-8. */
export const rawPath = (folder: string, path: string): Buffer =>
  Buffer.from(`${toByteString(folder)}/${path}`, "latin1");

/** Lists all but the folder's own `.git` and our state. It follows no link. */
export function walkFolder(directory: string): Listing {
  const listing: Listing = { files: new Map(), unreadable: [] };
  const folders = [""];
  for (const folder of folders) {
    try {
      for (const name of readdirSync(rawPath(directory, folder), "latin1")) {
        const path = folder === "" ? name : `${folder}/${name}`;
        if (path === ".git" || path === PRIVATE_FOLDER) continue;
        const stats = lstatSync(rawPath(directory, path), { bigint: true, throwIfNoEntry: false });
        if (stats?.isDirectory()) folders.push(path);
        else if (stats?.isFile() || stats?.isSymbolicLink()) listing.files.set(path, stats);
      }
    } catch (error) {
      if (codeOf(error) === "EACCES" || codeOf(error) === "ENAMETOOLONG") listing.unreadable.push(folder);
      else if (codeOf(error) !== "ENOENT") throw error;
    }
  }
  return listing;
}
