import { mkdtempSync, rmSync } from "node:fs";
import { onTestFinished } from "vitest";
import { type Message, textParts } from "../../../harness/loop/messages.js";
import type { Completion, ModelRequest, Reply } from "../../../harness/models/model.js";
import type { Profile } from "../../../harness/models/profiles.js";
import { type ResolveOptions, resolveModel } from "../../../harness/models/resolve.js";
import { type EndpointOptions, type Script, startEndpoint } from "../../support/endpoint.js";

export const signal = new AbortController().signal;
export const user = (text: string): Message => ({ role: "user", content: textParts(text) });
export const result = (callId: string, text: string): Message => ({
  role: "tool",
  callId,
  name: "terminal",
  content: textParts(text),
});
export const delta = (fields: object, finish?: string): object => ({
  choices: [{ delta: fields, finish_reason: finish }],
});
export const apiError = (status: number, message: string, code?: string) => ({
  status,
  body: { error: { message, code } },
});

interface Setup extends Partial<ResolveOptions> {
  name?: string;
  profile?: Profile;
  server?: EndpointOptions;
}

/** A real client whose profile points at a scripted Chat Completions server, which closes with the test. */
export async function served(script: Script, { name = "local/m", profile, server, ...options }: Setup = {}) {
  const endpoint = await startEndpoint(script, server);
  onTestFinished(() => endpoint.close());
  const profiles = {
    [name.split("/")[0] ?? ""]: { baseUrl: endpoint.url, apiKeyEnv: null, protocol: "chat" as const, ...profile },
  };
  const source = resolveModel(name, { profiles, retries: 0, env: {}, ...options });
  const model = source.open(7);
  const complete = (request: Partial<ModelRequest> = {}, until = signal): Promise<Completion> =>
    model.complete({ messages: [user("hi")], tools: [], ...request }, until);
  async function reply(request: Partial<ModelRequest> = {}): Promise<Reply> {
    const completion = await complete(request);
    if (completion.kind !== "reply") throw new Error(`Expected a reply: ${completion.detail}`);
    return completion;
  }
  return { endpoint, source, complete, reply };
}

/** An environment whose leases are this test's own. The path is short, as a socket's must be. */
export function leaseFolder(): { HARNESS_LAB_LEASES: string } {
  const folder = mkdtempSync("/tmp/leases-");
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return { HARNESS_LAB_LEASES: folder };
}
