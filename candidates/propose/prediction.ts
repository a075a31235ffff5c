import type { Comparison } from "../../analysis/compare/compare.js";
import { signed, times } from "../../lib/text/wording.js";
import type { Manifest, Prediction } from "../manifest.js";

export const RATIOS = ["tokens", "toolCalls", "latency"] as const;
export type Measure = keyof Prediction;
export const MEASURE_NAMES = { passRate: "pass rate", tokens: "tokens", toolCalls: "tool calls", latency: "latency" };

/** All but `predicted` are null where the comparison could not measure it. */
export interface MeasureError {
  predicted: number;
  observed: number | null;
  /** Observed minus predicted. */
  error: number | null;
  /** The prediction lies outside the observed interval. */
  refuted: boolean | null;
}
export type PredictionError = Record<Measure, MeasureError>;

/** Two changes made one after the other, if they do not interact. */
export function stackPredictions(first: Prediction, second: Prediction): Prediction {
  const stacked = { ...first, passRate: Math.max(-1, Math.min(1, first.passRate + second.passRate)) };
  for (const measure of RATIOS) stacked[measure] *= second[measure];
  return stacked;
}

function errorOf(predicted: number, observed: number | undefined, interval: { low: number; high: number } | null) {
  if (observed === undefined || interval === null) return { predicted, observed: null, error: null, refuted: null };
  return {
    predicted,
    observed,
    error: observed - predicted,
    refuted: predicted < interval.low || predicted > interval.high,
  };
}

/** Where the control is the candidate's parent, this judges the last step's prediction; else the whole change's. */
export function predictionError(
  manifest: Manifest,
  comparison: Pick<Comparison, "control" | Measure>,
): PredictionError {
  const { prediction } = manifest.parent?.id === comparison.control ? manifest.parent : manifest;
  const ratio = (measure: (typeof RATIOS)[number]): MeasureError =>
    errorOf(prediction[measure], comparison[measure]?.ratio, comparison[measure]);
  return {
    passRate: errorOf(prediction.passRate, comparison.passRate.delta, comparison.passRate),
    tokens: ratio("tokens"),
    toolCalls: ratio("toolCalls"),
    latency: ratio("latency"),
  };
}

export function measureText(measure: Measure, value: number | null): string {
  if (value === null) return "unknown";
  return measure === "passRate" ? `${signed(value * 100, 1)} points` : times(value);
}

/** Such as "pass rate +5.0 points, tokens 1.10×, tool calls 1.00×, latency 1.20×". */
export function figuresText(figures: Record<Measure, number | null>): string {
  const measures = ["passRate", ...RATIOS] as const;
  return measures.map((measure) => `${MEASURE_NAMES[measure]} ${measureText(measure, figures[measure])}`).join(", ");
}

export function predictionErrorText(errors: PredictionError): string {
  const parts = (["passRate", ...RATIOS] as const).map((measure) => {
    const { predicted, observed, refuted } = errors[measure];
    const pair = `${measureText(measure, predicted)} predicted, ${measureText(measure, observed)} observed`;
    return `${MEASURE_NAMES[measure]} ${pair}${refuted ? " (refuted)" : ""}`;
  });
  return parts.join("; ");
}
