import { linkTo, type Route } from "../../routes.js";
import type { TrialPage } from "../../trajectory/page.js";
import { hasError } from "../../trajectory/steps.js";
import { compact, duration } from "./figures.js";
import { type Column, tinted } from "./row.js";

const STRIP_PARTS = 200;

export function GradeBadge({ passed, running }: { passed: boolean | null; running?: boolean }) {
  if (running) return <span class="badge live">Running</span>;
  if (passed === null) return <span class="tj-tag tj-outcome tj-warn">Ungraded</span>;
  return <span class={`tj-tag tj-outcome ${passed ? "tj-good" : "tj-bad"}`}>{passed ? "✓ Passed" : "✗ Failed"}</span>;
}

interface StripProps {
  page: TrialPage;
  /** The longer trial's steps, so that both strips have one scale. */
  scale: number;
  /** How many steps the two share. */
  common: number;
  route: Route;
}

/** The whole trial at a glance. It is for the mouse: keyboard users have the step links and the shortcuts. */
function Strip({ page, scale, common, route }: StripProps) {
  const each = Math.ceil(scale / STRIP_PARTS);
  const starts = Array.from({ length: Math.ceil((page.steps.length - 1) / each) }, (_, at) => 1 + at * each);
  return (
    <div
      class={`tj-strip ${scale > 60 ? "tj-dense" : ""}`}
      style={{ "--parts": Math.ceil(scale / each) }}
      aria-hidden="true"
    >
      {starts.map((step) => {
        const failed = page.steps.slice(step, step + each).some(hasError);
        return (
          // biome-ignore lint/a11y/useAnchorContent: the strip is hidden from assistive technology
          <a
            key={step}
            href={linkTo({ ...route, step: String(step) })}
            tabIndex={-1}
            title={`Step ${step}${step <= common ? ", in both" : ""}${failed ? ", with an error" : ""}`}
            class={`${step <= common ? "tj-common" : ""} ${failed ? "tj-failed" : ""}`}
          />
        );
      })}
    </div>
  );
}

export function ArmCard({ column, alone, ...strip }: Omit<StripProps, "page"> & { column: Column; alone: boolean }) {
  const { page, name } = column;
  const { row, run, trial, steps } = page;
  const claim = row.claimed ? "success" : "none";
  const facts: [string, string | false | null][] = [
    ["Claim", row.claimed === null ? null : claim],
    ["Stop", row.stopReason?.replaceAll("_", " ") ?? null],
    ["Steps", steps.length > 0 && (steps.length - 1).toLocaleString("en")],
    ["Tokens", row.tokens !== null && compact(row.tokens)],
    ["Time", row.seconds !== null && duration(row.seconds * 1000)],
    ["Cost", !!row.costUsd && `$${row.costUsd.toFixed(row.costUsd < 0.1 ? 4 : 2)}`],
    ["Reward", row.reward !== null && row.reward !== 0 && row.reward !== 1 && String(+row.reward.toFixed(3))],
  ];
  return (
    <section class="tj-arm" style={tinted(column)}>
      <header>
        <h2>
          {alone ? (
            name
          ) : (
            <a href={linkTo({ view: "trial", run, trial })} class="tj-alone" title="Show it alone">
              {name}
            </a>
          )}
        </h2>
        <GradeBadge passed={row.passed} running={page.running} />
        <span class="tj-legend" aria-hidden="true">
          {strip.common > 0 && <span class="tj-common">in both</span>}
          {steps.some(hasError) && <span class="tj-failed">error</span>}
        </span>
      </header>
      <dl>
        {facts.map(
          ([label, value]) =>
            value && (
              <div key={label}>
                <dt>{label}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
      {steps.length > 1 && <Strip page={page} {...strip} />}
    </section>
  );
}
