import { InputError } from "../../../lib/errors.js";
import type { ModelAccess } from "../../cli-agents/run-cli.js";
import type { Harness, HarnessContent } from "../../config/harness.js";
import { isBuiltin } from "../../models/builtin/variants.js";
import type { Model, ModelSource } from "../../models/model.js";
import { requireTransport } from "../../models/transport/transport.js";
import { assembleWorkflow } from "../config/assemble.js";
import { isDoer } from "./role.js";

/** One model, opened for one trial or one run of `work`. */
export interface ModelBinding {
  model: Model;
  /** What an agent CLI gets in place of `model`. */
  access?: ModelAccess;
  contextWindow: number | null;
}

/** The models that a harness's roles name for themselves. */
export function roleModelsOf(content: HarnessContent): string[] {
  return [...new Set([...assembleWorkflow(content).roles.values()].flatMap(({ model }) => model ?? []))];
}

/** Sends a request that names a role's model to that one, and any other to the arm's. */
export function routedModel(defaultModel: Model, bindings: ReadonlyMap<string, ModelBinding>): Model {
  return {
    complete: ({ model, ...request }, signal) =>
      (model === undefined ? defaultModel : (bindings.get(model) as ModelBinding).model).complete(request, signal),
  };
}

/** Throws if a role would fall to a model that cannot play it. */
export function checkRoleModels(
  harness: Harness,
  defaultModel: ModelSource,
  sourceOf: (name: string) => ModelSource,
): void {
  const roles = [...assembleWorkflow(harness.content).roles].map(([role, { model, agent }]) => ({
    role,
    agent,
    source: model === undefined ? defaultModel : sourceOf(model),
  }));
  const unfit = roles.filter(({ role, source }) => isBuiltin(source.name) && !isDoer(role)).map(({ role }) => role);
  if (unfit.length > 0) {
    throw new InputError(
      `builtin cannot play the ${unfit.join(" or the ")} in ${harness.name}: it is a program repairer, and writes no ` +
        `requirements, plans or reviews. Pass --model PROFILE/MODEL, or set workflow.roles.${unfit[0]}.model.`,
    );
  }
  if (harness.content.thinking && isBuiltin(defaultModel.name))
    throw new InputError(`${harness.name} sets "thinking", which builtin does not have. Pass --model PROFILE/MODEL.`);
  for (const { agent, source } of roles) if (agent) requireTransport(source);
}
