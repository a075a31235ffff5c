import type { Failure } from "./failure.js";
import type { ModelRequest } from "./model.js";
import { responseFormat } from "./response-format.js";
import type { Target } from "./target.js";
import { thinkingFields } from "./thinking.js";

/** A request field that a call can do without. */
interface Wish {
  field: string;
  value: unknown;
  /** How an error that is about it reads. */
  blame: RegExp;
  /** What the user is told when it is refused. */
  loss: string;
}

/** One call's wishes, as far as the server has not refused them. */
export interface Wishes {
  fields(): Record<string, unknown>;
  /** Gives up the wish that may have caused a failure. False if none can have. */
  concede(failure: Failure, lastAttempt: boolean): boolean;
  /** The server took the request, which proves that the wish given up last was the cause. */
  accepted(): void;
}

const FORMAT = "response_format";
const ABOUT_FORMAT = /response.?format|schema|structured.?output|guided|grammar|failed to parse input/i;
const ABOUT_THINKING = /reasoning|thinking/i;
/** The server has the feature, and cannot compile this schema. llama.cpp may notice only when it reads its own reply. */
const ABOUT_ONE_SCHEMA = /invalid schema|grammar|schema conversion|failed to parse input/i;

const keyOf = ({ field, value }: Wish): string => field + JSON.stringify(value);

function wishesOf({ schema, thinking, tools }: ModelRequest, { options, server }: Target): Wish[] {
  const asked = thinking ? (options.thinking?.[thinking] ?? thinkingFields(thinking, server)) : {};
  const wishes = Object.entries(asked).map(([field, value]) => ({
    ...{ field, value, blame: ABOUT_THINKING },
    loss: `thinking "${thinking}" is asked without it. Set "thinking" in its profile (docs/models.md)`,
  }));
  // A reply that is held to a schema could call no tool.
  if (!schema || tools.length > 0 || options.quirks?.refusesSchema) return wishes;
  const loss = "only the prompt states the format. The quirk refusesSchema skips this attempt";
  return [...wishes, { field: FORMAT, value: responseFormat(schema, server), blame: ABOUT_FORMAT, loss }];
}

/** Learns, for one source, which optional fields its server refuses. */
export function wishMaker(target: Target, onWarning?: (message: string) => void): (request: ModelRequest) => Wishes {
  const refused = new Set<string>();
  return (request) => {
    let wishes = wishesOf(request, target).filter((wish) => !refused.has(wish.field) && !refused.has(keyOf(wish)));
    let suspect: { wish: Wish; detail: string } | null = null;
    return {
      fields: () => Object.fromEntries(wishes.map(({ field, value }) => [field, value])),
      concede({ cause, status, detail }, lastAttempt) {
        // A broken stream's text may quote the model, and these others are never about a field.
        if (status === null || status === 401 || status === 429 || cause === "quota" || cause === "overflow") {
          return false;
        }
        const blamed =
          wishes.find(({ field }) => detail.includes(field)) ??
          wishes.find(({ blame }) => blame.test(detail)) ??
          (cause === "refused" ? wishes[0] : undefined);
        // Some servers crash on a schema without a word. That may as well be an outage, so nothing is learnt from it.
        const wish = blamed ?? (lastAttempt && status === 500 && wishes.find(({ field }) => field === FORMAT));
        if (!wish) return false;
        wishes = wishes.filter((other) => other !== wish);
        suspect = blamed ? { wish, detail } : null;
        return true;
      },
      accepted() {
        if (!suspect) return;
        const { wish, detail } = suspect;
        // A model that cannot turn its thinking off may still take a level, so that is remembered by value.
        const key = wish.field === FORMAT && !ABOUT_ONE_SCHEMA.test(detail) ? FORMAT : keyOf(wish);
        if (!refused.has(key)) onWarning?.(`${target.name} refused ${wish.field} (${detail}), so ${wish.loss}.`);
        refused.add(key);
      },
    };
  };
}
