import { fork } from "node:child_process";
import { once } from "node:events";
import type { EndpointSetup, Tally } from "./endpoint-process.js";

/** Runs `work` against a fresh endpoint, and throws unless exactly `trials` whole trials were played against it. */
export async function withEndpoint<Value>(
  setup: EndpointSetup,
  trials: number,
  work: (url: string) => Promise<Value>,
): Promise<{ value: Value; tally: Tally }> {
  const child = fork(new URL("./endpoint-process.ts", import.meta.url), [JSON.stringify(setup)]);
  const exited = new AbortController();
  child.once("exit", () => exited.abort(new Error("The endpoint's process ended.")));
  const receive = async <Message>(): Promise<Message> => (await once(child, "message", { signal: exited.signal }))[0];
  try {
    const value = await work(await receive<string>());
    child.send("tally");
    const tally = await receive<Tally>();
    const calls = trials * (setup.commands + 1);
    const commands = trials * setup.commands;
    if (tally.calls === calls && tally.receipts === commands && tally.endingsMs.length === trials) {
      return { value, tally };
    }
    const counts = `${tally.calls} of ${calls} calls, and proof of ${tally.receipts} of ${commands} commands`;
    throw new Error(`The endpoint saw ${counts}; ${tally.firstBadReceipt ?? "no output was wrong"}`);
  } finally {
    if (child.connected) child.disconnect();
  }
}

/**
 * The time per trial once the run is under way. The clock starts when the first `concurrency` trials have made their
 * last call, so it leaves out start-up and warm-up, and spans whole cycles: grading, removal and the next start too.
 */
export function steadyMsPerTrial({ endingsMs }: Tally, concurrency: number): number {
  const cycles = endingsMs.slice(concurrency).map((ending, index) => ending - (endingsMs[index] ?? ending));
  return cycles.reduce((sum, cycle) => sum + cycle, 0) / cycles.length / concurrency;
}
