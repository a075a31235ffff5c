import { InfrastructureError, messageOf } from "../lib/errors.js";

/**
 * The error to report if the store's disk is full, or null for any other error. DuckDB's errors have no code, so their
 * wording is matched.
 */
export function fullStore(path: string, error: unknown): InfrastructureError | null {
  if (!/No space left on device|(Disk quota|EDQUOT).* exceeded/i.test(messageOf(error))) return null;
  return new InfrastructureError(
    "store",
    `Cannot write ${path}: the disk is full. Free some space, and resume with the same --name. What was stored is safe.`,
  );
}
