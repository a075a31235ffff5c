import { InfrastructureError, messageOf } from "../lib/errors.js";

/** DuckDB's errors have no code, so the words are matched. Null for any other error. */
export function fullStore(path: string, error: unknown): InfrastructureError | null {
  if (!/No space left on device|(Disk quota|EDQUOT).* exceeded/i.test(messageOf(error))) return null;
  return new InfrastructureError(
    "store",
    `Cannot write ${path}: the disk is full. Free some space, and resume with the same --name. What was stored is safe.`,
  );
}
