import { byName, groupBy } from "../../lib/collections.js";
import { InputError, suggest } from "../../lib/errors.js";
import { listed } from "../../lib/text/wording.js";
import { requireEffect, type VerdictOptions } from "../compare/compare.js";
import {
  completenessOf,
  completenessWarnings,
  disagreementWarning,
  isTooMany,
  obstacleOf,
} from "../compare/completeness.js";
import { type Forking, forkingOf, inactivityWarnings } from "../compare/forking.js";
import { type ArmNames, pairTasks, requireSample, sampleOf, selectHarnesses } from "../compare/pairs.js";
import { direction, kindOf, type MetricKind, resolveMetric } from "../metric.js";
import type { TrialRow } from "../rows.js";
import { checkedMargin, type Effect, estimateInScope, judgeTogether, type Withheld } from "../stats/effect.js";
import { type Basis, basisOf, boundaryWarnings } from "../stats/looks.js";
import { type BothScopes, inBothScopes, inScope, type Scope } from "../stats/scope.js";
import { agreed, sampleWithFailures } from "../stats/second-count.js";
import { type Pooled, pool } from "./pool.js";

/** `HOLDS_ON_THESE_TASKS` takes the place of `GENERAL` where the verdicts are about these tasks alone. */
export type TransferClass =
  "NEGATIVE_TRANSFER" | "GENERAL" | "HOLDS_ON_THESE_TASKS" | "MODEL_SPECIFIC" | "NO_EFFECT" | "INCONCLUSIVE";

export interface TransferOptions extends ArmNames, VerdictOptions {
  /** The model that the change was tuned on. */
  sourceModel: string;
}

export interface ModelEffect extends Effect, BothScopes<Effect> {
  model: string;
  source: boolean;
  forking: Forking | null;
}

/** The finding of `sweep` and `assessTransfer`: the effect on each model, and whether it transfers. */
export interface TransferFinding extends ArmNames, Basis, Pooled {
  classification: TransferClass;
  /** Present where missing trials are why the class is `INCONCLUSIVE`. */
  withheld?: Withheld;
  /** The source first. Judged together, under Holm's correction. */
  models: ModelEffect[];
  sourceModel: string;
  metric: MetricKind;
  margin: number;
  /** No unseen model was tried on a holdout task. */
  tunedTasksOnly: boolean;
  /** Models on which the two harnesses cannot be compared. */
  skippedModels: string[];
  warnings: string[];
}

/** Whether a change that was tuned on one model holds on the others in the rows. */
export function assessTransfer(allRows: readonly TrialRow[], options: TransferOptions): TransferFinding {
  const { control, treatment, sourceModel } = options;
  const rows = selectHarnesses(allRows, [control, treatment]);
  const metric = resolveMetric(rows, options.metric);
  const standard = { metric: kindOf(metric), margin: checkedMargin(options.margin), ...basisOf(options) };
  const byModel = groupBy(rows, (row) => row.model);
  if (!byModel.has(sourceModel)) {
    throw new InputError(
      `Neither harness ran on the source model "${sourceModel}". ${suggest(sourceModel, byModel.keys())}`,
    );
  }
  const skippedModels: string[] = [];
  // These are the models that both harnesses ran, with nothing graded in one. The change could be worse on any of them.
  const ungradedModels: string[] = [];
  const studies = [...byModel]
    .sort(([a], [b]) => Number(b === sourceModel) - Number(a === sourceModel) || byName(a, b))
    .flatMap(([model, trials]) => {
      const source = model === sourceModel;
      const pairing = pairTasks(trials, options);
      const sample = source ? requireSample(pairing, metric, options) : sampleOf(pairing.pairs, metric);
      const estimate = (source ? requireEffect : estimateInScope)(sample, metric, standard);
      if (!estimate) {
        skippedModels.push(model);
        if (pairing.pairs.length > 0 && sample.pairs.length === 0) ungradedModels.push(model);
        return [];
      }
      const completeness = completenessOf(pairing, sample, metric, standard);
      const forking = forkingOf(trials, pairing.pairs);
      const warnings = [
        ...inactivityWarnings(forking, "The change"),
        ...completenessWarnings(completeness, pairing, options, metric),
      ];
      const second = sampleWithFailures(pairing.all, metric);
      return { model, source, sample, second, forking, warnings, completeness };
    });
  const [source, ...others] = studies;
  if (!source || others.length === 0) {
    throw new InputError(
      `Transfer needs a second model, but "${control}" and "${treatment}" share graded tasks only on "${sourceModel}".`,
    );
  }

  const pooledModels = others.filter((study) => !isTooMany(study.completeness.missingShare));
  const judged = inBothScopes((scope) => {
    const asked = { ...standard, scope };
    const count = (which: "sample" | "second"): Pooled & { models: Effect[] } => {
      const estimates = studies.map((study) => requireEffect(study[which], metric, asked));
      const unseen = pooledModels.map((study) => study[which]);
      return { models: judgeTogether(estimates, standard), ...pool(source[which], unseen, metric, asked) };
    };
    const first = count("sample");
    const second = count("second");
    const models = first.models.map((effect, at) =>
      agreed(effect, second.models[at], obstacleOf(studies[at]?.completeness.missingShare ?? 0, options.unfinished)),
    );
    const unseen = first.unseen && agreed(first.unseen, second.unseen ?? undefined, obstacleOf(0, options.unfinished));
    const shown = classify({ ...first, models, unseen }, metric, scope);
    const isDisputed = [first, second].some((counted) => classify(counted, metric, scope) !== shown);
    return { models, unseen, sourceMinusUnseen: first.sourceMinusUnseen, shown, isDisputed };
  });
  const { models: effects, unseen, sourceMinusUnseen, shown, isDisputed } = inScope(judged, standard.scope);
  const models = effects.map(
    (effect, at): ModelEffect => ({
      model: studies[at]?.model ?? "",
      source: at === 0,
      forking: studies[at]?.forking ?? null,
      ...effect,
      ...inBothScopes((scope) => inScope(judged, scope).models[at] ?? effect),
    }),
  );
  const mostMissing = Math.max(
    ungradedModels.length > 0 ? 1 : 0,
    ...studies.map((study) => study.completeness.missingShare),
  );
  const obstacle = obstacleOf(mostMissing, options.unfinished) ?? (isDisputed ? "counts-disagree" : null);
  // Harm that is shown on one model stands, whatever is missing on the others.
  const withheld = shown === "NEGATIVE_TRANSFER" ? null : obstacle;
  const tunedTasksOnly = !others.some((study) => study.sample.pairs.some((pair) => pair.holdout));
  const tuned =
    "No holdout task was tried on the unseen models. If the change was tuned on these tasks, this shows transfer to other models and says nothing about other tasks.";
  return {
    classification: withheld ? "INCONCLUSIVE" : shown,
    ...(withheld && { withheld }),
    models,
    control,
    treatment,
    sourceModel,
    ...standard,
    unseen,
    sourceMinusUnseen,
    tunedTasksOnly,
    skippedModels,
    warnings: [
      ...(tunedTasksOnly ? [tuned] : []),
      ...(skippedModels.length > 0
        ? [`Left out, with no task measured in both harnesses: ${listed(skippedModels)}.`]
        : []),
      ...boundaryWarnings(options),
      ...studies.flatMap(({ model, warnings, completeness }, at) => {
        const disputed =
          models[at]?.withheld === "counts-disagree" ? [disagreementWarning(completeness, treatment, metric)] : [];
        return [...warnings, ...disputed].map((warning) => `${model}: ${warning}`);
      }),
    ],
  };
}

/** The first of `models` is the source. */
function classify(found: Pooled & { models: Effect[] }, metric: MetricKind, scope: Scope): TransferClass {
  const { models, unseen, sourceMinusUnseen: gap } = found;
  const [source, ...others] = models;
  if (others.some((effect) => effect.verdict === "worse")) return "NEGATIVE_TRANSFER";
  if (source?.verdict === "better") {
    if (unseen?.verdict === "better") return scope === "these-tasks" ? "HOLDS_ON_THESE_TASKS" : "GENERAL";
    if (gap && (direction(metric) > 0 ? gap.low > 0 : gap.high < 0)) return "MODEL_SPECIFIC";
  }
  return models.every((effect) => effect.verdict === "equivalent") ? "NO_EFFECT" : "INCONCLUSIVE";
}
