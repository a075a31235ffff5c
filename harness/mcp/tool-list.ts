import type { EventBody } from "../loop/events.js";

const HEADING = "It started with these tools:";

/** Records a server's tools in the trajectory, where they later tell which calls were the server's. */
export function toolListCheck(server: string, tools: readonly string[], durationMs: number): EventBody {
  return { kind: "check", name: `mcp.${server}`, passed: true, output: [HEADING, ...tools].join("\n"), durationMs };
}

/** The inverse of `toolListCheck`. Null if the trajectory does not show that the server started. */
export function listedTools(events: readonly EventBody[], server: string): string[] | null {
  const check = events.find((event) => event.kind === "check" && event.name === `mcp.${server}` && event.passed);
  return check?.kind === "check" ? check.output.split("\n").slice(1) : null;
}
