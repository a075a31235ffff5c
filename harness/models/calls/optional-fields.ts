import { hashJson } from "../../../lib/hash.js";
import type { ModelRequest, Thinking } from "../model.js";
import type { Body, Client, Protocol } from "../protocols/protocol.js";
import type { Target } from "../target.js";
import type { Failure } from "../transport/failure.js";

/** One call's fields for thinking and for its schema, which servers take in different forms or not at all. */
export interface OptionalFields {
  current(): Body[];
  /** Moves on to another form of the field that may have caused a failure. False if there is none. */
  fallBack(failure: Failure, isLastAttempt: boolean): boolean;
  /** The server took the request, so later calls start from this form. */
  accepted(): void;
}

const ABOUT_SCHEMA =
  /(response|text|output.config).?format|schema|structured.?output|guided|grammar|failed to parse input/i;
/** The server has the feature, and cannot compile this schema. llama.cpp may notice only when it reads its own reply. */
const ABOUT_ONE_SCHEMA = /invalid schema|grammar|schema conversion|failed to parse input/i;
const ABOUT_THINKING = /reasoning|thinking|effort|chat_template_kwargs/i;
const EVERY_SCHEMA = "all";

/**
 * Learns, for one model, which forms its server takes. A schema may be dropped, because the prompt states it too and
 * the reply is validated. A level of thinking may not: if no form of it is taken, the call fails.
 */
export function optionalFieldsFor(
  protocol: Protocol,
  client: Client,
  target: Target,
  onWarning?: (message: string) => void,
): (request: ModelRequest) => OptionalFields {
  const rejectedSchemas = new Set<string>();
  const acceptedForms = new Map<Thinking | undefined, number>();

  function thinkingForms(level: Thinking | undefined): Body[] {
    if (!level) return [];
    const own = target.options.thinking?.[level];
    return own ? [protocol.translateFields(own)] : client.thinkingFields(level, target);
  }

  function schemaFields({ schema, tools }: ModelRequest): Body | undefined {
    // A reply that is held to a schema could call no tool.
    if (!schema || tools.length > 0 || target.options.quirks?.refusesSchema) return undefined;
    if (rejectedSchemas.has(EVERY_SCHEMA) || rejectedSchemas.has(hashJson(schema))) return undefined;
    return client.schemaFields(schema, target);
  }

  function rememberRejection(schema: ModelRequest["schema"], detail: string): void {
    const key = ABOUT_ONE_SCHEMA.test(detail) ? hashJson(schema) : EVERY_SCHEMA;
    if (rejectedSchemas.has(key)) return;
    rejectedSchemas.add(key);
    onWarning?.(
      `${target.name} rejected a schema for its reply (${detail}), so only the prompt states the format. ` +
        "The quirk refusesSchema skips this attempt.",
    );
  }

  return (request) => {
    const forms = thinkingForms(request.thinking);
    let form = acceptedForms.get(request.thinking) ?? 0;
    let schema = schemaFields(request);
    let schemaError: string | null = null;
    return {
      current: () => [forms[form], schema].filter((fields) => fields !== undefined),
      fallBack({ cause, status, detail, lacks }, isLastAttempt) {
        // A broken stream's text may quote the model, and the other failures are never about a field.
        const mayBeAboutField = !["quota", "overflow", "refusal"].includes(cause) && !lacks;
        if (status === null || status === 401 || status === 429 || !mayBeAboutField) return false;
        const namesThinking = forms.length > 0 && ABOUT_THINKING.test(detail);
        if (schema && (ABOUT_SCHEMA.test(detail) || (cause === "rejected" && !namesThinking))) {
          schema = undefined;
          schemaError = detail;
          return true;
        }
        if (form + 1 < forms.length && (namesThinking || cause === "rejected")) {
          form++;
          schemaError = namesThinking ? schemaError : null;
          return true;
        }
        // Some servers crash on a schema without a word. That may as well be an outage, so nothing is learnt from it.
        if (!schema || !isLastAttempt || status !== 500) return false;
        schema = undefined;
        return true;
      },
      accepted() {
        acceptedForms.set(request.thinking, form);
        if (schemaError !== null) rememberRejection(request.schema, schemaError);
      },
    };
  };
}
