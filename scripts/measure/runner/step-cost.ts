/** What a step costs as the history grows, beside the price of sending that history at all. */
import { Agent, request } from "node:http";
import { chunk, mean, median } from "simple-statistics";
import { type Contender, measure } from "./contender.js";
import { withEndpoint } from "./endpoint.js";
import type { Tally } from "./endpoint-process.js";
import type { Workload } from "./workload.js";

export interface StepCost {
  stepMs: number;
  sendingMs: number;
}

/** The median trial's mean step, so that neither warm-up nor one stall decides it. */
function typicalStepMs({ stepsMs }: Tally, commands: number): number {
  return median(chunk(stepsMs, commands).map((steps) => mean(steps)));
}

function post(url: string, body: object, agent: Agent): Promise<void> {
  return new Promise((resolve, reject) => {
    request(`${url}/chat/completions`, { method: "POST", agent }, (response) => response.resume().on("end", resolve))
      .on("error", reject)
      .end(JSON.stringify(body));
  });
}

/** Sends a finished trial's requests again with the barest client, and runs nothing. */
async function replay({ lastRequest }: Tally, url: string, trials: number): Promise<void> {
  const { messages = [], tools } = lastRequest ?? {};
  const ends = [...messages.flatMap(({ role }, index) => (role === "assistant" ? [index] : [])), messages.length];
  const agent = new Agent({ keepAlive: true });
  for (let trial = 0; trial < trials; trial++) {
    for (const end of ends) {
      await post(url, { model: "scripted", stream: true, messages: messages.slice(0, end), tools }, agent);
    }
  }
  agent.destroy();
}

export async function stepCost(contender: Contender, workload: Omit<Workload, "concurrency">): Promise<StepCost> {
  const { commands, trials } = workload;
  const { tally } = await measure(contender, { ...workload, concurrency: 1 });
  const setup = { dialect: contender.dialect, inDocker: contender.inDocker, commands };
  const replayed = await withEndpoint(setup, trials, (url) => replay(tally, url, trials));
  return { stepMs: typicalStepMs(tally, commands), sendingMs: typicalStepMs(replayed.tally, commands) };
}
