import { z } from "zod";
import { InputError } from "../../../lib/errors.js";
import { isObject } from "../../../lib/is-object.js";
import { passedBy } from "../../columns.js";
import { type AgentSetup, agentSetup, withoutSettings } from "../agent-setup.js";
import type { Content } from "../content.js";
import { checked, orWarn, readJson } from "../files/json.js";
import type { SourceFile } from "../files/source-file.js";
import type { TrialsFormat } from "../format.js";
import { blankDetails, blankRow, extraOf, type ReadOptions, type Trial, type TrialDetails } from "../results.js";
import { isoTime } from "../tables/times.js";
import { summariseEvents } from "../trajectory.js";
import { discardedScores, isInfrastructureError, markUngraded } from "./infrastructure-errors.js";
import { eventsOfSample, parseSample, type Sample } from "./inspect-sample.js";

const text = z.string().nullish();
const settings = z.record(z.string(), z.unknown()).nullish();
const headerSchema = z.object({
  status: z.string().default("started"),
  eval: z.object({
    task: z.string(),
    task_id: text,
    created: text,
    model: z.string(),
    solver: text,
    solver_args: settings,
    task_args: settings,
    task_version: z.union([z.string(), z.number()]).nullish(),
    model_base_url: text,
    model_args: settings,
    model_generate_config: settings,
    config: settings,
    dataset: z.object({ name: text }).nullish(),
  }),
  plan: z
    .object({ steps: z.array(z.object({ solver: z.string(), params: settings })).default([]), config: settings })
    .nullish(),
  results: z.object({ headline: z.object({ scorer: text, score: text }).nullish() }).nullish(),
});
type Header = z.infer<typeof headerSchema>;

/** `key` is the same for a sample and for its copy in the log of a retry. */
type InspectTrial = Trial & { key: string };

/** Inspect's letters: correct, partial, incorrect, no answer. */
const SCORE_WORDS = new Map(Object.entries({ c: 1, p: 0.5, i: 0, n: 0, yes: 1, true: 1, no: 0, false: 0 }));

/** How fast and how often a model is called, which a retry may change. Another seed is another repeat. */
const SCHEDULING_SETTINGS = [
  "max_connections",
  "adaptive_connections",
  "max_retries",
  "timeout",
  "attempt_timeout",
  "batch",
  "seed",
];

export const inspect: TrialsFormat<InspectTrial> = {
  name: "inspect",
  title: "Inspect logs",
  holds: "trials",
  fileNames: /\.eval$/i,
  async recognises({ members, json }) {
    const value = await json();
    return headerIn(members) !== undefined || (isObject(value) && isObject(value.eval) && "task" in value.eval);
  },
  async read({ file, members, json }, { options, warnings }) {
    const header = headerIn(members);
    const log = await (header ? readJson(header) : json());
    const samples = header ? samplesInZip(members) : samplesInJson(log, file.path, warnings);
    return readLog(log, samples, file.path, options, warnings);
  },
  // Logs are named by their time, so a retry's sample replaces the earlier one.
  distinct: (trials) => [...new Map(trials.map((trial) => [trial.key, trial])).values()],
};

type LoadSample = () => Promise<Sample | null>;

/** A log that is still being written has only its journal. */
function headerIn(members: Content["members"]): SourceFile | undefined {
  return members.get("header.json") ?? members.get("_journal/start.json");
}

function samplesInZip(members: Content["members"]): LoadSample[] {
  const files = [...members].filter(([name]) => /^samples\/.*\.json$/.test(name)).map(([, file]) => file);
  return files.map((file) => async () => parseSample(await readJson(file), file.path));
}

/** A JSON log cannot be read one sample at a time, so its samples are kept in memory, trimmed to the fields we use. */
function samplesInJson(log: unknown, path: string, warnings: string[]): LoadSample[] {
  return (isObject(log) && Array.isArray(log.samples) ? log.samples : []).map((value, index) =>
    constant(orWarn(warnings, async () => parseSample(value, `${path}, sample ${index + 1},`))),
  );
}

function constant<Value>(value: Value): () => Value {
  return () => value;
}

async function readLog(
  headerValue: unknown,
  samples: LoadSample[],
  path: string,
  options: ReadOptions,
  warnings: string[],
): Promise<InspectTrial[]> {
  const header = checked(headerSchema, headerValue, path, "an Inspect log");
  if (samples.length === 0) throw new InputError(`${path} holds no samples. Run Inspect without --no-log-samples.`);
  if (header.status !== "success") warnings.push(`${path} may lack samples: its status is "${header.status}".`);
  const trials: InspectTrial[] = [];
  const scoreNames = new Set<string>();
  const setup = setupOf(header);
  const discarded: Trial["row"][] = [];
  let main = options.columns?.reward;
  for (const load of samples) {
    const sample = await orWarn(warnings, load);
    if (!sample) continue;
    const scores = scoresOf(sample);
    for (const name of scores.keys()) scoreNames.add(name);
    main ??= mainScore([...scores.keys()], header);
    const key = JSON.stringify([header.eval.task_id || path, sample.id, sample.epoch]);
    const row = rowOf(sample, header, scores, main, options);
    // With score_on_error, Inspect scores whatever an outage left behind.
    if (sample.invalidation || (row.passed === false && isInfrastructureError(row.error))) {
      if (!sample.invalidation) discarded.push(row);
      markUngraded(row);
      row.error ??= "invalidated";
    }
    trials.push({ key, row, setup, details: detailsOf(load, header) });
  }
  warnings.push(...discardedScores(discarded));
  const names = [...scoreNames].join(", ");
  if (main !== undefined && scoreNames.size > 0 && !scoreNames.has(main)) {
    throw new InputError(`${path} has no score "${main}". Its scores are ${names}.`);
  }
  if (scoreNames.size > 1 && !options.columns?.reward) {
    warnings.push(`Of the scores ${names}, the reward is ${main}. Choose another with --column reward=NAME.`);
  }
  return trials.sort((a, b) => a.row.task.localeCompare(b.row.task, "en") || a.row.repeat - b.row.repeat);
}

/** A task's arguments and prompts may be the agent's or the data set's, so logs are compared within a data set. */
function setupOf({ eval: spec, plan }: Header): AgentSetup {
  const limits = Object.entries(spec.config ?? {}).filter(([name]) => name.endsWith("_limit"));
  const all = {
    task: [spec.task_version, spec.task_args],
    solver: [spec.solver, spec.solver_args, plan?.steps],
    model: [spec.model_base_url, spec.model_args],
    generation: withoutSettings({ ...spec.model_generate_config, ...plan?.config }, SCHEDULING_SETTINGS),
    limits: Object.fromEntries(limits),
  };
  return agentSetup(null, all, spec.dataset?.name ?? spec.task);
}

function detailsOf(load: LoadSample, header: Header): () => Promise<TrialDetails> {
  return async () => {
    const sample = await load();
    if (!sample) return blankDetails();
    const id = sample.uuid ?? `${header.eval.task_id}/${sample.id}/${sample.epoch}`;
    const startedAt = isoTime(sample.started_at ?? header.eval.created);
    return { ...blankDetails(), id, startedAt, events: eventsOfSample(sample) };
  };
}

/** A score that is a map gives `scorer.key` for each entry. */
function scoresOf(sample: Sample): Map<string, number | null> {
  const numberOf = (value: unknown): number | null => {
    if (typeof value === "number" || typeof value === "boolean") return Number(value);
    if (typeof value !== "string" || value.trim() === "") return null;
    return SCORE_WORDS.get(value.toLowerCase()) ?? (Number.isFinite(Number(value)) ? Number(value) : null);
  };
  return new Map(
    Object.entries(sample.scores ?? {}).flatMap(([scorer, { value }]): [string, number | null][] =>
      isObject(value)
        ? Object.entries(value).map(([key, item]) => [`${scorer}.${key}`, numberOf(item)])
        : [[scorer, numberOf(value)]],
    ),
  );
}

function mainScore(names: string[], { results }: Header): string | undefined {
  const { scorer, score } = results?.headline ?? {};
  return names.find((name) => name === scorer || name === `${scorer}.${score}`) ?? names[0];
}

function rowOf(
  sample: Sample,
  { eval: spec, plan }: Header,
  scores: Map<string, number | null>,
  main: string | undefined,
  options: ReadOptions,
): Trial["row"] {
  // A name such as django__django-11400 pairs with other tools' results. A number means nothing outside its data set.
  const task = /^\d+$/.test(String(sample.id)) ? `${spec.dataset?.name ?? spec.task}/${sample.id}` : String(sample.id);
  const solvers = plan?.steps.map(({ solver }) => solver.replace(/^inspect_ai\//, "")).join("+");
  const reward = scores.get(main ?? "") ?? null;
  const summary = summariseEvents(eventsOfSample(sample));
  const spent = (key: "total_tokens" | "total_cost"): number | null =>
    Object.values(sample.model_usage).reduce((sum, usage) => sum + (usage[key] ?? 0), 0) -
      (sample.role_usage.grader?.[key] ?? 0) || null;
  const category = sample.metadata?.category;
  return {
    ...blankRow(task, options.harness ?? (spec.solver || solvers || spec.task), spec.model),
    ...summary,
    repeat: sample.epoch,
    category: typeof category === "string" ? category : null,
    passed: passedBy(reward),
    reward,
    tokens: spent("total_tokens") ?? summary.tokens,
    costUsd: spent("total_cost") ?? summary.costUsd,
    seconds: sample.working_time ?? sample.total_time ?? null,
    error: sample.error?.message ?? (reward === null ? "no score" : null),
    extra: extraOf([...scores].filter(([name, value]) => name !== main && value !== null)),
  };
}
