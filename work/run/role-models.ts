import type { Harness } from "../../harness/config/harness.js";
import type { Limits } from "../../harness/loop/meter.js";
import type { ModelSource } from "../../harness/models/model.js";
import type { ResolveOptions } from "../../harness/models/resolve.js";
import { modelResolver } from "../../harness/models/resolver.js";
import { requireImagePrices } from "../../harness/tools/images.js";
import { assembleWorkflow } from "../../harness/workflow/config/assemble.js";
import { checkRoleModels, roleModelsOf } from "../../harness/workflow/roles/model-bindings.js";
import { type Caps, modelNeedsOf, probeForNeeds } from "../../harness/workflow/roles/model-needs.js";
import { InfrastructureError } from "../../lib/errors.js";
import { DEFAULTS, type WorkSettings } from "../settings.js";

/** The model that each role uses. */
export interface RoleModels {
  sourceOf(name: string): ModelSource;
  /** Model names, by role. */
  models: Record<string, string>;
  /** Context windows, by model name. */
  windows: Map<string, number | null>;
}

interface RoleModelOptions extends Pick<ResolveOptions, "protocols"> {
  limits: Limits;
  signal: AbortSignal;
  warn(message: string): void;
}

/** Resolves and probes every model, so that a wrong name or key fails before the folder is touched. */
export async function resolveRoleModels(
  harness: Harness,
  settings: WorkSettings,
  { limits, protocols, signal, warn }: RoleModelOptions,
): Promise<RoleModels> {
  const { profiles, baseUrl, apiKeyEnv, retries, silenceTimeout } = settings;
  const timeout = (own: number | undefined): number => silenceTimeout ?? own ?? DEFAULTS.silenceSeconds;
  const sourceOf = modelResolver({ profiles, baseUrl, apiKeyEnv, retries, protocols, timeout, onWarning: warn });
  checkRoleModels(harness, sourceOf(settings.model), sourceOf);
  if (limits.costUsd !== null) requireImagePrices(harness.content, sourceOf);
  const roles = [...assembleWorkflow(harness.content).roles];
  const models = Object.fromEntries(roles.map(([role, { model }]) => [role, model ?? settings.model]));
  const windows = new Map<string, number | null>();
  const caps: Caps = {};
  if (limits.costUsd !== null) caps.cost = "A budget in dollars";
  if (limits.tokens !== null) caps.tokens = "A budget in tokens";
  for (const name of new Set([...Object.values(models), ...roleModelsOf(harness.content)])) {
    const source = sourceOf(name);
    const probe = await probeForNeeds(source, modelNeedsOf(harness.content, source, settings.model), caps, signal);
    if (source.notice) warn(source.notice);
    if (probe.unreachable && (caps.cost || caps.tokens)) throw new InfrastructureError("endpoint", probe.unreachable);
    if (probe.unreachable) warn(probe.unreachable);
    windows.set(name, probe.contextWindow);
  }
  return { sourceOf, models, windows };
}
