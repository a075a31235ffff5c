import { dollars, duration, percent, points, quantity, signed } from "../../lib/text/wording.js";
import { JUDGE_PREFIX, type MetricKind } from "../metric.js";
import type { Interval } from "./interval.js";

/** With `base`, changes of something spent are shares of that amount, and are written as amounts. */
export type ChangeScale = MetricKind & { base?: number };

type Change = Interval & { delta: number };

const NOUNS = new Map([
  ["passed", "pass rate"],
  ["cost_usd", "cost"],
  ["seconds", "latency"],
  ["tool_calls", "tool calls"],
]);

export function metricNoun({ name }: MetricKind): string {
  if (name.startsWith(JUDGE_PREFIX)) return `model-labelled ${name.slice(JUDGE_PREFIX.length)}`;
  return NOUNS.get(name) ?? name;
}

/** An arm's mean, such as "62.9%" or "$0.42". */
export function levelText(value: number, { name, scale }: MetricKind): string {
  if (name === "passed") return percent(value);
  if (scale === "absolute") return value.toFixed(3);
  if (name === "cost_usd") return dollars(value);
  return name === "seconds" ? duration(value) : quantity(value);
}

/** "+11.8 points", "+0.012" or "-20.0%". */
export function deltaText(delta: number, metric: ChangeScale): string {
  return metric.name === "passed" ? `${bareDelta(delta, metric)} points` : bareDelta(delta, metric);
}

export function rangeText({ low, high }: Interval, metric: ChangeScale): string {
  return `${bareDelta(low, metric)} to ${bareDelta(high, metric)}`;
}

export function effectText(change: Change, metric: ChangeScale): string {
  return `${deltaText(change.delta, metric)} (${rangeText(change, metric)})`;
}

/** A size with no direction, such as a margin: "5 points", "0.05" or "5%". */
export function sizeText(size: number, { name, scale }: MetricKind): string {
  if (name === "passed") return points(size);
  return scale === "absolute"
    ? String(Number(Math.abs(size).toFixed(3)))
    : `${Number(Math.abs(size * 100).toFixed(1))}%`;
}

function bareDelta(delta: number, { name, scale, base }: ChangeScale): string {
  if (base !== undefined) return `${delta < 0 ? "-" : "+"}${levelText(Math.abs(delta * base), { name, scale })}`;
  if (scale === "relative") return `${signed(delta * 100, 1)}%`;
  return name === "passed" ? signed(delta * 100, 1) : signed(delta, 3);
}
