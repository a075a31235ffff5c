import { onTestFinished } from "vitest";
import { type GatewayOptions, openGateway } from "../../../harness/gateway/gateway.js";
import type { EventBody } from "../../../harness/loop/events.js";
import { createMeter, limitsSchema } from "../../../harness/loop/meter.js";
import type { Reply } from "../../../harness/models/model.js";
import type { Profile } from "../../../harness/models/profiles.js";
import { resolveModel } from "../../../harness/models/resolve.js";
import type { Sandbox } from "../../../harness/sandboxes/sandbox.js";
import { type ProtocolName, startProtocolEndpoint, type TurnScript } from "../../support/protocols.js";

export const KEY = "sk-real/0123456789abcdef";
export const CALL = { name: "shell", arguments: { command: "ls é" } };

export function sourceAt(baseUrl: string, profile: Profile = {}) {
  const profiles = { lab: { baseUrl, apiKeyEnv: "LAB_KEY", ...profile } };
  return resolveModel("lab/arm-model", { profiles, retries: 0, env: { LAB_KEY: KEY } });
}

/** A request for some other model. With a `result`, the model has made CALL under that id. */
export function requestIn(protocol: ProtocolName, stream: boolean, result?: { id: string; text: string }) {
  const { id, text } = result ?? {};
  const after = (...items: object[]) => (result ? items : []);
  const [name, json] = [CALL.name, JSON.stringify(CALL.arguments)];
  const user = { role: "user", content: "Fix it." };
  const common = { model: "helper-model", stream };
  const bodies = {
    chat: {
      ...common,
      tools: [{ type: "function", function: { name } }],
      messages: [
        { role: "system", content: "Be brief." },
        user,
        ...after(
          { role: "assistant", tool_calls: [{ id, function: { name, arguments: json } }] },
          { role: "tool", tool_call_id: id, content: text },
        ),
      ],
    },
    responses: {
      ...common,
      tools: [{ type: "function", name }],
      instructions: "Be brief.",
      input: [
        user,
        ...after(
          { type: "function_call", call_id: id, name },
          { type: "function_call_output", call_id: id, output: text },
        ),
      ],
    },
    messages: {
      ...common,
      tools: [{ name }],
      system: [{ type: "text", text: "Be brief." }],
      messages: [
        user,
        ...after(
          { role: "assistant", content: [{ type: "tool_use", id, name }] },
          { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: text }] },
        ),
      ],
    },
    gemini: {
      tools: [{ functionDeclarations: [{ name }] }],
      systemInstruction: { parts: [{ text: "Be brief." }] },
      contents: [
        { role: "user", parts: [{ text: "Fix it." }] },
        ...after(
          { role: "model", parts: [{ functionCall: { name } }] },
          { role: "user", parts: [{ functionResponse: { name, response: { output: text } } }] },
        ),
      ],
    },
  };
  const paths = {
    chat: "/v1/chat/completions",
    responses: "/v1/responses",
    messages: "/v1/messages?beta=true",
    gemini: `/v1beta/models/helper-model:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
  };
  return { path: paths[protocol], body: bodies[protocol] as object };
}

/** A gateway before a scripted endpoint. `send` and `ask` work where the sandbox's loopback is this machine's. */
export async function gatewayOn(
  sandbox: Sandbox,
  script: TurnScript,
  { profile, only, ...options }: Partial<GatewayOptions> & { profile?: Profile; only?: ProtocolName[] } = {},
) {
  const endpoint = await startProtocolEndpoint(script, { only });
  const meter = createMeter(limitsSchema.parse({}));
  const events: EventBody[] = [];
  const replies: Reply[] = [];
  onTestFinished(() => endpoint.close());
  const gateway = await openGateway({
    sandbox,
    source: sourceAt(endpoint.url, profile),
    node: sandbox.kind === "docker" ? "node" : process.execPath,
    signal: new AbortController().signal,
    network: true,
    admit() {},
    onEvent: (event) => events.push(event),
    onReply(reply) {
      replies.push(reply);
      meter.countStep(reply);
    },
    ...options,
  });
  onTestFinished(() => gateway.close());
  const send = ({ path, body }: { path: string; body?: object }, init: RequestInit = {}) =>
    fetch(gateway.url + path, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${gateway.token}` },
      body: body && JSON.stringify(body),
      ...init,
    });
  async function ask(...given: Parameters<typeof send>) {
    const response = await send(...given);
    return { status: response.status, headers: response.headers, text: await response.text() };
  }
  return { gateway, endpoint, meter, events, replies, send, ask };
}

export function latch() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
