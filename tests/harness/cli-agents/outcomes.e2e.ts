import { expect, it } from "vitest";
import { bash, openLab, SOLVE } from "./lab.js";

const error = (status: number, message: string, code?: string) => ({ status, body: { error: { message, code } } });

it.each([
  [{}, "protocol_errors"],
  [{ text: "I will.", finishReason: "MALFORMED_FUNCTION_CALL" }, "protocol_errors"],
  [error(500, "error parsing tool call: raw='{'"), "protocol_errors"],
  [{ text: "Here is", finishReason: "content_filter" }, "refusal"],
  [error(400, "Declined.", "cyber_policy"), "refusal"],
  [error(400, "Input is too long."), "context_overflow"],
])("a CLI whose last reply is %j ends with %s, graded and with no claim", async (last, stopReason) => {
  const lab = await openLab(({ toolResults }) => (toolResults.length === 0 ? bash(SOLVE) : last));
  expect((await lab.run()).rows).toMatchObject([{ passed: true, stopReason, claimed: false }]);
});

it("a CLI whose last reply names the provider's own fault is not graded", async () => {
  const lab = await openLab(() => ({ text: "Done.", finishReason: "insufficient_system_resource" }));
  expect((await lab.run()).rows).toMatchObject([{ passed: null }]);
});

it("a CLI whose prompt Ollama cut ends with an overflow", async () => {
  const lab = await openLab(() => ({
    ...bash(`${SOLVE}; seq 100`),
    usage: { input: 500, cacheRead: 0, cacheWrite: 0, output: 9 },
  }));
  const { rows } = await lab.run({
    model: "ollama/m",
    baseUrl: undefined,
    profiles: { ollama: { baseUrl: lab.endpoint.url } },
  });
  expect([rows[0].passed, rows[0].stopReason, lab.endpoint.turns.length]).toEqual([true, "context_overflow", 2]);
});

it("a CLI that waits out a 429 is not charged the wait, though it is charged its own", async () => {
  const call = `node -e 'fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body: "{}",
    headers: { authorization: "Bearer " + process.env.OPENAI_API_KEY } }).then((answer) => answer.text())'`;
  const harness = { agent: { command: `${call}; sleep 7; ${call}; ${SOLVE}` }, limits: { seconds: 6 } };
  const trialAfter = async (first: object) => {
    const replies = [first];
    return (await (await openLab(() => replies.shift() ?? { text: "Done." }, { harness })).run()).rows[0];
  };
  const [limited, idle] = await Promise.all([trialAfter(error(429, "Slow down.")), trialAfter({ text: "Hm." })]);
  expect(limited).toMatchObject({ passed: true, stopReason: "done" });
  expect(idle).toMatchObject({ passed: false, stopReason: "time_limit" });
});
