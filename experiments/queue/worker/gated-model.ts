import type { ModelSource } from "../../../harness/models/model.js";
import type { Permit } from "../../../harness/models/rate-limits/permit.js";
import { queueing } from "../../../harness/models/rate-limits/working-time.js";

/** Wraps a source so that each call first waits for `enter`. `enter` returns a function to call when the call ends. */
export function gated(source: ModelSource, enter: (signal: AbortSignal) => Promise<() => void>): ModelSource {
  const transport = source.transport?.();
  const permit: Permit = async (body, signal, clock = signal) => {
    const leave = await queueing(clock, enter(signal));
    try {
      const end = await transport?.permit?.(body, signal, clock);
      return (...given) => {
        end?.(...given);
        leave();
      };
    } catch (error) {
      leave();
      throw error;
    }
  };
  return {
    ...source,
    ...(transport && { transport: () => ({ ...transport, permit }) }),
    open(...given) {
      const model = source.open(...given);
      return {
        async complete(request, signal) {
          const leave = await queueing(signal, enter(signal));
          return model.complete(request, signal).finally(leave);
        },
      };
    },
  };
}
