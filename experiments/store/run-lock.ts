import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf, InputError } from "../../harness/errors.js";
import { ownerState, ownerTag } from "../../harness/sandboxes/owner.js";
import { runsFolder } from "./paths.js";

const PREFIX = "lock-";

/**
 * Keeps two processes from writing one run, and returns the release. Each announces itself before it looks for others,
 * so two can never both go on. A killed holder needs no waiting for.
 */
export function lockRun(store: string, run: string): () => void {
  const folder = join(runsFolder(store), run);
  const own = PREFIX + ownerTag();
  const release = (): void => rmSync(join(folder, own), { force: true });
  const busy = (holder: string): Error =>
    new InputError(
      `The run "${run}" is being written by process ${holder.split("-").at(-1)}. Wait for it, or choose another --name. If it is gone, delete ${join(folder, holder)}.`,
    );
  mkdirSync(folder, { recursive: true });
  try {
    writeFileSync(join(folder, own), "", { flag: "wx" });
  } catch (error) {
    throw codeOf(error) === "EEXIST" ? busy(own) : error;
  }
  for (const other of readdirSync(folder).filter((name) => name.startsWith(PREFIX) && name !== own)) {
    if (ownerState(other.slice(PREFIX.length)) !== "dead") {
      release();
      throw busy(other);
    }
    rmSync(join(folder, other), { force: true });
  }
  return release;
}
