import { z } from "zod";
import type { Trajectory } from "../../analysis/patterns/diagnosis.js";
import { invocationOf } from "../../harness/cli-agents/agent-config.js";
import { SHIPPED_MIDDLEWARE, SHIPPED_TOOLS, type Shipped } from "../../harness/config/shipped-components.js";
import { type Message, textOf, textParts } from "../../harness/loop/messages.js";
import type { Model, Reply } from "../../harness/models/model.js";
import { readLooseJson } from "../../harness/models/replies/loose-json.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { parseInput } from "../../lib/input/input-files.js";
import { fillPrompt } from "../../lib/package-files.js";
import { clip } from "../../lib/text/clip.js";
import type { Candidate } from "../candidate.js";
import { predictionSchema } from "../manifest.js";
import { experienceDigest, failuresDigest, harnessDigest, patternsDigest } from "./digest.js";
import { considerProposal, type Proposed, type Situation, type Skipped } from "./proposal.js";

export interface ModelProposer {
  name: string;
  model: Model;
  /** The few failed trajectories that the model is shown. */
  failures: readonly Trajectory[];
  signal: AbortSignal;
  /** Called at once, so that the record survives a later call that fails. */
  onSkipped(skipped: Skipped): Promise<void>;
}

const MAX_CHANGE_LENGTH = 40_000;
const MAX_COMPONENTS = 6;
const MAX_REASON_LENGTH = 1000;

const replySchema = z.strictObject({
  rationale: z.string().trim().min(1).max(2000),
  patterns: z.array(z.string()).default([]),
  changes: z
    .record(z.string(), z.union([z.string(), z.boolean(), z.record(z.string(), z.unknown())]))
    .refine((changes) => Object.keys(changes).length > 0, "name at least one component")
    .refine((changes) => Object.keys(changes).length <= MAX_COMPONENTS, `name ${MAX_COMPONENTS} components at most`)
    .refine(
      (changes) => JSON.stringify(changes).length <= MAX_CHANGE_LENGTH,
      `write ${MAX_CHANGE_LENGTH} characters at most`,
    )
    .refine((changes) => !/(?<!\\)\\u0000/.test(JSON.stringify(changes)), "no text may hold a NUL"),
  prediction: z.strictObject(predictionSchema.shape),
  cites: z.array(z.string()).default([]),
});

/** Models wrap JSON in fences and prose, so the object is looked for. Throws an InputError that says what to repair. */
function parseReply({ message, truncated }: Reply): z.output<typeof replySchema> {
  const text = textOf(message);
  const start = text.search(/\{\s*["']?(?:rationale|patterns|changes|prediction|cites)\b/);
  const found = readLooseJson(text, start < 0 ? Math.max(0, text.indexOf("{")) : start);
  if (found) return parseInput(replySchema, found.value, "The reply");
  throw new InputError(
    truncated ? "The reply was cut off at its length limit." : "The reply holds no valid JSON object.",
  );
}

function catalogue(group: string, shipped: ReadonlyMap<string, Shipped<unknown>>): string[] {
  return [...shipped].map(([name, { settings }]) => `- ${group}.${name} ${JSON.stringify(settings.parse({}))}`);
}

function promptMessage(role: "system" | "user", prompt: string, values: Record<string, string | number>): Message {
  return { role, content: textParts(fillPrompt(`candidates/prompts/${prompt}.md`, values)) };
}

/** Asks for `count` proposals, one at a time. A malformed reply gets one chance of repair, and a refused one none. */
export async function proposeByModel(situation: Situation, count: number, proposer: ModelProposer): Promise<Proposed> {
  const candidates: Candidate[] = [];
  const skipped: Skipped[] = [];
  const { diagnosis, origin, recalled } = situation;
  const { failures } = proposer;
  const quoted = diagnosis.patterns.flatMap(({ evidence }) => evidence);
  const tasksRead = [
    ...[...failures.map(({ row }) => row), ...quoted].map(({ task }) => task),
    // An earlier rationale may quote what its own proposer read.
    ...recalled.flatMap(({ experience }) => experience.tasksRead),
  ];
  const shipped = [...catalogue("tools", SHIPPED_TOOLS), ...catalogue("middleware", SHIPPED_MIDDLEWARE)].join("\n");
  const digest = {
    harness: harnessDigest(origin.harness.content),
    trajectories: diagnosis.trajectories,
    patterns: patternsDigest(diagnosis),
    failures: failuresDigest(failures),
    experience: experienceDigest(recalled),
  };
  const { agent } = origin.harness.content;
  const systemMessage = agent
    ? promptMessage("system", "proposer-cli", { file: invocationOf(agent).instructionFile, most: MAX_COMPONENTS })
    : promptMessage("system", "proposer", { shipped, most: MAX_COMPONENTS });
  const earlier: string[] = [];

  async function judge(reply: Reply): Promise<Candidate | Skipped> {
    let parsed: z.output<typeof replySchema>;
    try {
      parsed = parseReply(reply);
    } catch (error) {
      return { kind: "malformed", reason: messageOf(error) };
    }
    const outcome = await considerProposal(situation, { ...parsed, proposer: proposer.name, tasksRead }, candidates);
    const said =
      "reason" in outcome ? `Skipped. ${outcome.reason}` : `${Object.keys(parsed.changes)}: ${parsed.rationale}`;
    earlier.push(`- ${clip(said, 300).replace(/\s+/g, " ")}`);
    return outcome;
  }

  async function ask(messages: Message[], mayRepair: boolean): Promise<Candidate | Skipped> {
    const completion = await proposer.model.complete({ messages, tools: [] }, proposer.signal);
    if (completion.kind === "overflow") {
      return { kind: "unsuited", reason: `The request does not fit the context of ${proposer.name}.` };
    }
    const outcome = await judge(completion);
    if (!("reason" in outcome)) return outcome;
    const reason = clip(outcome.reason, MAX_REASON_LENGTH);
    const reply = textOf(completion.message);
    if (outcome.kind !== "malformed" || !mayRepair) return { ...outcome, reason, reply };
    // Servers refuse an empty turn, and a tool call that has no answer.
    const turn: Message = { role: "assistant", content: textParts(reply || "(no text)"), toolCalls: [] };
    return ask([...messages, turn, promptMessage("user", "repair", { reason })], false);
  }

  for (let number = 1; number <= count; number++) {
    const request = promptMessage("user", "digest", {
      ...digest,
      number,
      count,
      earlier: earlier.slice(-8).join("\n") || "None.",
    });
    const outcome = await ask([systemMessage, request], true);
    if ("reason" in outcome) {
      skipped.push(outcome);
      await proposer.onSkipped(outcome);
    } else candidates.push(outcome);
  }
  return { candidates, skipped };
}
