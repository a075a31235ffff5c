import { distance } from "fastest-levenshtein";

/** The user's input is wrong. The message names the place, the cause and the fix. The exit code is 2. */
export class InputError extends Error {
  override readonly name = "InputError";
}

/**
 * `endpoint` may recover; `account` (a revoked key, a spent quota) will not, so it stops the run. `agent` is a CLI that
 * did not start, or did not pass its instructions on.
 */
export type Fault = "endpoint" | "account" | "sandbox" | "grader" | "budget" | "harness" | "agent" | "store";

/** The machinery around the agent failed. Its trial is ungraded, never a failure. */
export class InfrastructureError extends Error {
  override readonly name = "InfrastructureError";
  readonly fault: Fault;

  constructor(fault: Fault, message: string, options?: ErrorOptions) {
    super(message, options);
    this.fault = fault;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** Up to three known names that a mistyped one may have meant, nearest first. */
export function nearestNames(typed: string, known: Iterable<string>): string[] {
  const wanted = typed.toLowerCase();
  const maxDistance = Math.max(2, Math.floor(wanted.length / 3));
  return [...known]
    .map((name) => ({ name, gap: distance(wanted, name.toLowerCase()) }))
    .filter(({ name, gap }) => gap <= maxDistance || (wanted.length > 2 && name.toLowerCase().includes(wanted)))
    .sort((a, b) => a.gap - b.gap)
    .slice(0, 3)
    .map(({ name }) => name);
}

/** A sentence that offers the nearest names or, when none is near, the first few known ones. */
export function suggest(typed: string, known: Iterable<string>): string {
  const names = [...known];
  const near = nearestNames(typed, names);
  if (near.length > 0) return `Did you mean ${near.map((name) => `"${name}"`).join(" or ")}?`;
  if (names.length === 0) return "There are none.";
  return `Known: ${names.slice(0, 15).join(", ")}${names.length > 15 ? `, and ${names.length - 15} more` : ""}.`;
}
