import { stripVTControlCharacters } from "node:util";
import { z } from "zod";

export interface TestCounts {
  testsPassed: number | null;
  testsFailed: number | null;
}

export interface Rewards {
  /** The one that decides whether the trial passed. */
  reward: number;
  /** All that the grader gave, by name. */
  rewards: Record<string, number>;
}

const score = z.union([z.number(), z.boolean().transform(Number)]);
const rewardsSchema = z.union([score.transform((reward) => ({ reward })), z.record(z.string(), score)]);
/** The code under test can print any number, and the store holds 32 bits. */
const storable = z.int32().nonnegative().nullable().catch(null);
/** The part of a test report in the Common Test Report Format that is read. */
export const ctrfSchema = z.object({
  results: z.object({ summary: z.object({ passed: z.number(), failed: z.number() }) }),
});

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text.trim());
  } catch {
    return undefined;
  }
}

/** reward.json wins over reward.txt. Of several rewards, the one named `reward` counts, or else their mean. */
export function parseReward(json: string | null, text: string | null): Rewards | { problem: string } {
  const shown = (content: string): string => JSON.stringify(content.trim().slice(0, 80));
  if (json !== null) {
    const rewards: Record<string, number> = rewardsSchema.safeParse(parseJson(json)).data ?? {};
    const values = Object.values(rewards);
    if (values.length === 0) return { problem: `reward.json does not map names to numbers: ${shown(json)}` };
    if (rewards.reward !== undefined) return { reward: rewards.reward, rewards };
    // Only rewards from 0 to 1 can be averaged: the mean of {"correct": 0, "seconds": 12} would count as a pass.
    if (values.length > 1 && values.some((value) => value < 0 || value > 1)) {
      return { problem: `reward.json has numbers outside 0 to 1, and none named "reward": ${shown(json)}` };
    }
    return { reward: values.reduce((sum, value) => sum + value) / values.length, rewards };
  }
  if (text === null) return { problem: "it wrote neither reward.txt nor reward.json" };
  const reward = text.trim() === "" ? Number.NaN : Number(text);
  return Number.isFinite(reward)
    ? { reward, rewards: { reward } }
    : { problem: `reward.txt holds no number: ${shown(text)}` };
}

function sumOf(pattern: RegExp, text: string): number {
  return [...text.matchAll(pattern)].reduce((sum, match) => sum + Number(match[1]), 0);
}

/** What each runner's summary looks like, and how to read it. */
const SUMMARIES: { pattern: RegExp; read(summary: string): TestCounts }[] = [
  {
    // node:test
    pattern: /^[#ℹ] pass \d+$(?:\s+^[#ℹ] fail \d+$)?/gm,
    read: (summary) => ({ testsPassed: sumOf(/pass (\d+)/g, summary), testsFailed: sumOf(/fail (\d+)/g, summary) }),
  },
  {
    // pytest
    pattern: /^=* ?(?:\d+ (?:x?passed|x?failed|error|skipped|deselected|warning).*|no tests ran) in [\d.]+ ?s/gm,
    read: (summary) => ({
      testsPassed: sumOf(/(?<!\d)(\d+) passed/g, summary),
      testsFailed: sumOf(/(?<!\d)(\d+) (?:failed|error)/g, summary),
    }),
  },
  {
    // unittest
    pattern: /^Ran \d+ tests? in .*(?:[\r\n]+(?:OK|FAILED).*)?/gm,
    read(summary) {
      const ran = sumOf(/^Ran (\d+)/g, summary);
      const testsFailed = Math.min(ran, sumOf(/[( ](?<!expected )(?:failures|errors)=(\d+)/g, summary));
      return { testsPassed: Math.max(0, ran - testsFailed - sumOf(/skipped=(\d+)/g, summary)), testsFailed };
    },
  },
];

function countsIn(ctrf: string | null, output: string): TestCounts {
  const summary = ctrfSchema.safeParse(parseJson(ctrf ?? "")).data?.results.summary;
  if (summary) return { testsPassed: summary.passed, testsFailed: summary.failed };
  // The code under test can print a summary too, but the runner's own comes after it.
  const plain = stripVTControlCharacters(output);
  const last = SUMMARIES.flatMap(({ pattern, read }) => [...plain.matchAll(pattern)].map((match) => ({ match, read })))
    .sort((a, b) => a.match.index - b.match.index)
    .at(-1);
  return last ? last.read(last.match[0]) : { testsPassed: null, testsFailed: null };
}

/** From ctrf.json, else from the last summary that node:test, pytest or unittest printed. */
export function countTests(ctrf: string | null, output: string): TestCounts {
  const { testsPassed, testsFailed } = countsIn(ctrf, output);
  return { testsPassed: storable.parse(testsPassed), testsFailed: storable.parse(testsFailed) };
}
