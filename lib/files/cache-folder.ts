import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** A folder for one kind of thing that can be downloaded or made again. It may not exist yet. */
export function cacheFolder(name: string): string {
  const { HARNESS_LAB_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(HARNESS_LAB_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "harness-lab"), name);
}
