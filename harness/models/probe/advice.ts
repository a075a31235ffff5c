import type { ModelNeeds } from "../model.js";
import { MODEL_NAMES } from "../model-names.js";
import { LOOP_PROTOCOLS, PROTOCOLS, type ProtocolName } from "../protocols/registry.js";
import { CERTIFICATE_ADVICE, type Target } from "../target.js";
import type { Failure } from "../transport/failure.js";

const UNKNOWN_MODEL =
  /(model|deployment).{0,120}(not.found|not exist|retired|deprecated|shut ?down|decommissioned|no longer|end of (its )?life)|(unknown|invalid|no such|not a valid) model|^HTTP 404: model\b|^model: /i;
const WRONG_REQUEST = /model.{0,120}(not.found|not exist)|(unknown|invalid|no such) model|unsupported.?param/i;

/** A proxy may state an unknown model or setting with a 500, or under a 200. In a probe, that is no outage. */
export function isOutage({ cause, status, detail }: Failure): boolean {
  return cause === "transient" && !((status === null || status === 500) && WRONG_REQUEST.test(detail));
}

export const TEXT_PROTOCOL_ADVICE =
  "Use a model and a chat template that have tools (llama.cpp also needs --jinja, and vLLM --enable-auto-tool-choice " +
  'with a --tool-call-parser), or give the harness "middleware": { "text-protocol": true }.';

/** How to set a profile's protocol. A bare --base-url has no profile until the user writes one. */
function howToChoose(protocols: readonly string[], target: Target): string {
  const choices = protocols.map((name) => `"${name}"`).join(" or ");
  const profile = target.name === target.model ? "a profile" : `profiles.${target.name.split("/")[0]}`;
  const address = target.name === target.model ? ' with this "baseUrl"' : "";
  return `set "protocol" to ${choices} in ${profile}${address} in harness-lab.config.json`;
}

export function protocolAdvice(protocol: ProtocolName, target: Target): string {
  return (
    `The agent CLI speaks ${PROTOCOLS[protocol].title}, and the gateway does not translate. ` +
    `Check that the endpoint serves that protocol, and a model named "${target.model}". ` +
    'A CLI that speaks several follows the "protocol" of the profile.'
  );
}

function modelAdvice({ model, server }: Target): string {
  const example = server === "openai" ? `, such as ${MODEL_NAMES.cheap}` : "";
  return `Check that the server has a model named "${model}". If it has been retired, pass a current one to --model${example}.`;
}

/** What the user can do about a probe that the endpoint rejected. */
export function adviceFor(failure: Failure, target: Target, needs: ModelNeeds): string {
  const { cause, detail, lacks } = failure;
  const protocol = needs.protocol ?? target.protocol;
  if (cause === "quota") return "The account has no credit or quota left. Add some, or use another key.";
  if (cause === "key") {
    return target.apiKeyEnv
      ? `Check that ${target.apiKeyEnv} holds a valid key that may use this model.`
      : "No key was sent. Name the variable that holds one with --api-key-env.";
  }
  if (lacks === "trusted-certificate") return CERTIFICATE_ADVICE;
  if (protocol === "chat" && /\/responses|responses api/i.test(detail)) {
    if (needs.protocol)
      return "This agent CLI speaks only Chat Completions. Choose a model that takes its requests there.";
    return `This model needs ${PROTOCOLS.responses.title}: ${howToChoose(["responses"], target)}.`;
  }
  if (lacks === "tools") return `The harness needs tool calls. ${TEXT_PROTOCOL_ADVICE}`;
  if (UNKNOWN_MODEL.test(detail)) return modelAdvice(target);
  if (lacks === "protocol") {
    if (needs.protocol) return protocolAdvice(protocol, target);
    const others = LOOP_PROTOCOLS.filter((name) => name !== protocol);
    return (
      `It was called in ${PROTOCOLS[protocol].title}. If it speaks another protocol, ${howToChoose(others, target)}. ` +
      `Otherwise check that it has a model named "${target.model}", and the base URL: most end in /v1.`
    );
  }
  if (/temperature/i.test(detail)) return 'Remove "temperature" from its profile, or set the quirk refusesTemperature.';
  if (cause === "overflow" || /max_\w*tokens|maxOutputTokens/i.test(detail)) {
    return 'Set "maxOutputTokens", in its profile or in the role, to a cap that the model allows.';
  }
  if (needs.thinking && /reasoning|thinking|effort/i.test(detail)) {
    return (
      `It does not take thinking "${needs.thinking}". Give the role another level, or give this level's fields ` +
      `in its profile: "thinking": { "${needs.thinking}": {} } sends none.`
    );
  }
  if (failure.status === 400 || failure.status === 422) {
    return `Check the model name "${target.model}", and the quirks and extraBody of its profile (docs/models.md).`;
  }
  return "Check that the base URL is right: most end in /v1, and none in /chat/completions.";
}
