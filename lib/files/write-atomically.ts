import { renameSync, writeFileSync } from "node:fs";

/**
 * A reader sees the old content or the new, even if this process is killed. write-file-atomic is not used: it follows a
 * link at `path`, and on a full disk it renames a half-written file into place.
 */
export function writeAtomically(path: string, content: string | Uint8Array, mode?: number): void {
  const temporary = `${path}.${process.pid}.new`;
  writeFileSync(temporary, content, { mode });
  renameSync(temporary, path);
}
