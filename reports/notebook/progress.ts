import type { Progress } from "../../experiments/options.js";
import { plural } from "../../lib/text/wording.js";

const INTERVAL_MS = 5000;

/** Progress as plain lines, which suit a terminal, a log and an editor's output pane alike. */
export function progressLines(say: (line: string) => void): (event: Progress) => void {
  let saidAt = 0;
  const nowAndThen = (line: string): void => {
    if (Date.now() - saidAt < INTERVAL_MS) return;
    saidAt = Date.now();
    say(line);
  };
  return (event) => {
    if (event.kind === "warning") say(event.message);
    if (event.kind === "sandbox") say(`Sandbox: ${event.sandbox} (${event.why}).`);
    if (event.kind === "image") nowAndThen(event.line);
    if (event.kind === "result") nowAndThen(`${event.done} of ${plural(event.total, "trial")}`);
    if (event.kind === "start") {
      saidAt = Date.now();
      say(
        `Run ${event.run ?? ""}: ${plural(event.total, "trial")}, ${event.done} stored, ${event.total - event.done} to run.`,
      );
    }
  };
}
