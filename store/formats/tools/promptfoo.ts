import { z } from "zod";
import { textParts } from "../../../harness/loop/messages.js";
import { hashJson } from "../../../lib/hash.js";
import { isObject } from "../../../lib/is-object.js";
import { agentSetup } from "../agent-setup.js";
import type { Content } from "../content.js";
import { checked, eachJsonLine } from "../files/json.js";
import type { TrialsFormat } from "../format.js";
import { blankDetails, blankRow, extraOf, type Trial, UNKNOWN_MODEL } from "../results.js";
import { messageEvent, replyEvent } from "../trajectory.js";

const text = z.string().nullish();
const count = z.number().nullish();
const vars = z.record(z.string(), z.unknown()).nullish();
const resultSchema = z.object({
  id: text,
  testIdx: count,
  promptIdx: count,
  provider: z.object({ id: text, label: text }).nullish(),
  /** Early versions call the label `display`. */
  prompt: z.object({ raw: text, label: text, display: text }),
  vars,
  testCase: z.object({ description: text, vars, assert: z.unknown().optional() }).nullish(),
  success: z.boolean(),
  score: count,
  namedScores: z.record(z.string(), count).nullish(),
  failureReason: count,
  error: text,
  gradingResult: z.object({}).nullish(),
  cost: count,
  latencyMs: count,
  response: z
    .object({
      output: z.unknown().optional(),
      cached: z.boolean().nullish(),
      tokenUsage: z.object({ total: count }).nullish(),
    })
    .nullish(),
});
type Result = z.infer<typeof resultSchema>;
const summarySchema = z.object({
  results: z.array(resultSchema),
  prompts: z.array(z.object({ raw: text })).optional(),
});

/** The `failureReason` of a result whose provider or assertion threw, as opposed to one that failed an assertion. */
const ERROR = 2;
const MAX_NAME_CHARACTERS = 60;

export const promptfoo: TrialsFormat = {
  name: "promptfoo",
  title: "promptfoo results",
  holds: "trials",
  async recognises({ syntax, start, json }) {
    if (syntax === "json-lines") return ["promptIdx", "testIdx", "success"].every((key) => start.includes(`"${key}":`));
    const summary = summaryIn(await json());
    if (!isObject(summary) || !Array.isArray(summary.results)) return false;
    const [first] = summary.results;
    return (
      isObject(first) && isObject(first.prompt) && "success" in first && ("version" in summary || "testIdx" in first)
    );
  },
  async read(content, { options }) {
    const { results, prompts } = checked(
      summarySchema,
      await readSummary(content),
      content.file.path,
      "promptfoo's output",
    );
    const isSharedTestName = sharedNames(results, testName, testIdentity);
    // Two providers can have one id and differ only in their settings. Each has its own column of results.
    const isSharedArm = sharedNames(results, armName, ({ promptIdx }) => String(promptIdx));
    return results.map((result) => {
      const task = testName(result) + (isSharedTestName(result) ? ` ${testIdentity(result)}` : "");
      const prompt = promptName(result) || options.harness || "promptfoo";
      const harness = isSharedArm(result) ? `${prompt}-${result.promptIdx}` : prompt;
      const row = blankRow(task, harness, providerOf(result) || options.model || UNKNOWN_MODEL);
      const template = prompts?.[result.promptIdx ?? -1]?.raw;
      return { ...trialOf(result, row), setup: template ? agentSetup(null, { template }) : undefined };
    });
  },
};

/** The command line wraps the summary that promptfoo's library returns. */
function summaryIn(value: unknown): unknown {
  return isObject(value) && isObject(value.results) ? value.results : value;
}

async function readSummary({ syntax, file, json }: Content): Promise<unknown> {
  if (syntax === "json") return summaryIn(await json());
  const results: unknown[] = [];
  await eachJsonLine(file, undefined, (result) => results.push(result));
  return { results };
}

/** A prompt with no label is labelled by its whole text. The hash keeps apart texts that start alike. */
function shortName(name: string): string {
  const line = name.replace(/\s+/g, " ").trim();
  if (line.length <= MAX_NAME_CHARACTERS) return line;
  return `${line.slice(0, MAX_NAME_CHARACTERS / 2).toWellFormed()}… ${hashJson(name).slice(0, 6)}`;
}

const providerOf = ({ provider }: Result): string => provider?.label || provider?.id || "";
const promptName = ({ prompt }: Result): string => shortName(prompt.label ?? prompt.display ?? "");
const armName = (result: Result): string => JSON.stringify([providerOf(result), promptName(result)]);
const varsOf = (result: Result): Record<string, unknown> => result.testCase?.vars ?? result.vars ?? {};

/** Each repeat of a test has another `testIdx`, so a test is known by its content. */
const testIdentity = (result: Result): string => hashJson([varsOf(result), result.testCase?.assert]).slice(0, 8);

function testName(result: Result): string {
  const values = Object.values(varsOf(result)).map((value) =>
    typeof value === "string" ? value : JSON.stringify(value),
  );
  return shortName(result.testCase?.description || values.join(", ")) || `test-${result.testIdx ?? 0}`;
}

/** Tells whether a result has the same name as one with another identity. */
function sharedNames(
  results: Result[],
  nameOf: (result: Result) => string,
  identityOf: (result: Result) => string,
): (result: Result) => boolean {
  const identities = new Map<string, Set<string>>();
  for (const result of results) {
    const name = nameOf(result);
    identities.set(name, (identities.get(name) ?? new Set<string>()).add(identityOf(result)));
  }
  return (result) => identities.get(nameOf(result))?.size !== 1;
}

function trialOf(result: Result, labels: Trial["row"]): Trial {
  const { response, failureReason, error, gradingResult, latencyMs } = result;
  // Before `failureReason`, an error differed from a failed assertion only in having no grade.
  const isError = !result.success && (failureReason === ERROR || (!failureReason && Boolean(error) && !gradingResult));
  const scores = Object.entries({ score: result.score, ...result.namedScores });
  const row = {
    ...labels,
    passed: isError ? null : result.success,
    tokens: response?.tokenUsage?.total || null,
    costUsd: result.cost || null,
    // A cached reply's latency is the cache's.
    seconds: latencyMs && !response?.cached ? latencyMs / 1000 : null,
    error: isError ? (error?.split("\n")[0] ?? "promptfoo error") : null,
    extra: extraOf(isError ? [] : scores.filter((entry): entry is [string, number] => typeof entry[1] === "number")),
  };
  const output = typeof response?.output === "string" ? response.output : JSON.stringify(response?.output);
  const events = output
    ? [messageEvent("user", textParts(result.prompt.raw ?? "")), replyEvent(textParts(output), [], {})]
    : [];
  return { row, details: async () => ({ ...blankDetails(), id: result.id ?? null, events }) };
}
