import { JUDGE_PREFIX } from "../../analysis/metric.js";
import type { ModelSource } from "../../harness/models/model.js";
import { InputError } from "../../lib/errors.js";
import { hashJson } from "../../lib/hash.js";
import { listed } from "../../lib/text/wording.js";
import {
  appendJudgement,
  type CallRecord,
  currentJudges,
  type JudgeRecord,
  readJudgements,
} from "../../store/journal/judgements.js";
import type { Observers, Settings } from "../options.js";
import { describeMove, endpointsOf, movedModels } from "../run/endpoints.js";
import { warn } from "../run/plan.js";
import { countCharge, type Spend, totalSpend } from "../run/run-state.js";
import type { Rubric } from "./rubric.js";
import { judgePrompt } from "./score.js";
import type { LatestCalls } from "./summary.js";

/** What one rubric and model have done on a run, kept current as calls are added. */
export interface JudgeLog {
  latest: LatestCalls;
  spend: Spend;
  add(call: Omit<CallRecord, "type" | "judge">): void;
  /** Makes this judge's scores those of the run's metrics. Its first score does so too. */
  takeOverMetrics(): void;
}

/** Only the holder of the run's lock may call it. */
export async function openJudgeLog(
  run: string,
  { rubric, source }: { rubric: Rubric; source: ModelSource },
  { store, sameModel }: Settings,
  observers: Observers,
): Promise<JudgeLog> {
  const records = await readJudgements(store, run);
  const judge = hashJson([judgePrompt(rubric), source.name, source.settings]);
  const earlier = records.findLast((one): one is JudgeRecord => one.type === "judge" && one.judge === judge);
  if (earlier && !sameModel && movedModels(earlier, [source]).length > 0)
    throw new InputError(`The judging of "${run}" cannot be resumed: ${describeMove(source.name)}.`);
  const latest: LatestCalls = { first: new Map(), second: new Map() };
  const spend = totalSpend([]);
  let hasMetrics = false;

  function apply(call: CallRecord): void {
    (call.second ? latest.second : latest.first).set(call.trial, call);
    if (call.charge) countCharge(spend, call.charge);
  }

  function takeOverMetrics(): void {
    if (hasMetrics) return;
    hasMetrics = true;
    const { criteria, text } = rubric;
    const current = currentJudges(records);
    const replaced = criteria.filter((name) => (current.get(name)?.judge ?? judge) !== judge);
    const metrics = listed(replaced.map((name) => JUDGE_PREFIX + name));
    if (metrics) warn(observers, `This replaces the scores that another rubric or model gave for ${metrics}.`);
    const endpoints = endpointsOf([source]);
    appendJudgement(store, run, { type: "judge", judge, model: source.name, endpoints, rubric: text, criteria });
  }

  function add(call: Omit<CallRecord, "type" | "judge">): void {
    const record: CallRecord = { type: "call", judge, ...call };
    // A judge that never gives a score must not take the metrics from one that did.
    if (call.scores) takeOverMetrics();
    appendJudgement(store, run, record);
    apply(record);
  }

  for (const record of records) if (record.type === "call" && record.judge === judge) apply(record);
  return { latest, spend, add, takeOverMetrics };
}
