import fc from "fast-check";
import type { TrajectoryEvent } from "../../../harness/loop/events.js";

const is = <const Value>(...values: Value[]): fc.Arbitrary<Value> => fc.constantFrom(...values);
const maybe = <Value>(value: fc.Arbitrary<Value>): fc.Arbitrary<Value | undefined> =>
  fc.option(value, { nil: undefined, freq: 2 });
const few = <Value>(value: fc.Arbitrary<Value>): fc.Arbitrary<Value[]> => fc.array(value, { maxLength: 2 });

const text = is("", "ok", "two\nlines é");
const role = is("agent", "reviewer");
const durationMs = is(0, 1.5, Number.NaN);
const image = fc.record({ type: is("image"), mediaType: is("image/png", "image/bmp"), base64: is("AAAA") });
const content = few(fc.oneof(fc.record({ type: is("text"), text }), image));
const call = fc.record({ id: is("a", "b"), name: is("ls"), arguments: is('{"x":1}', '{"x": 1}', "{bad", "[]", "") });
const reply = fc.record({
  kind: is("reply"),
  message: fc.record({
    role: is("assistant"),
    content,
    toolCalls: few(call),
    reasoning: maybe(fc.record({ field: is("reasoning", "inline"), text })),
    providerState: maybe(is({ signature: "s" })),
  }),
  truncated: fc.boolean(),
  usage: fc.option(fc.record({ input: fc.nat(), cacheRead: fc.nat(), cacheWrite: fc.nat(), output: fc.nat() })),
  costUsd: is(null, 0, 0.25),
  durationMs,
});
const result = fc.record({
  text,
  images: maybe(few(image)),
  error: maybe(is("protocol", "tool")),
  process: maybe(fc.record({ stdout: text, stderr: text, exitCode: is(0, null), timedOut: fc.boolean(), durationMs })),
});
const message = fc.record({ role: is("system", "user"), content, pinned: maybe(is(true)) });
const overflow = fc.record({ kind: is("overflow"), detail: text, durationMs });

/** Events of every kind, in any order. */
export const eventLists: fc.Arbitrary<TrajectoryEvent[]> = fc.array(
  fc.oneof(
    fc.record({ kind: is("message"), role, message }),
    fc.record({ kind: is("model_call"), role, completion: reply, shared: maybe(is(true)) }),
    fc.record({ kind: is("model_call"), role, completion: overflow }),
    fc.record({ kind: is("tool_call"), role, call, result, durationMs }),
    fc.record({ kind: is("check"), role, name: is("tests"), passed: fc.boolean(), output: text, durationMs }),
    fc.record({ kind: is("finish"), role, stopReason: is("done"), claimed: is(true, null) }),
  ),
  { maxLength: 12, size: "max" },
);
