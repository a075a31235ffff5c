import type { ProtocolName } from "../models/protocols/registry.js";
import type { Launch } from "./adapter.js";

/** The provider that we define in a CLI's settings, for a model that the CLI does not know. */
export const CUSTOM_PROVIDER = "gateway";

const BUILT_IN_PROVIDERS: readonly { name: string; protocol: ProtocolName; models: RegExp }[] = [
  { name: "openai", protocol: "responses", models: /^(gpt-\d|o\d)/ },
  { name: "anthropic", protocol: "messages", models: /^claude-/ },
  { name: "google", protocol: "gemini", models: /^gemini-/ },
];

/**
 * Pi and OpenCode know a model's output cap and its kind of thinking only under their built-in provider for it. Other
 * models stay out of those providers, where they would be sent fields that only the provider's own models accept.
 */
export function providerOf({ protocol, model }: Launch): string {
  return BUILT_IN_PROVIDERS.find((one) => one.protocol === protocol && one.models.test(model))?.name ?? CUSTOM_PROVIDER;
}

/** The gateway's address with the API's version, which is what most SDKs take for a base URL. */
export function versionedUrl({ url, protocol }: Launch): string {
  return `${url}/${protocol === "gemini" ? "v1beta" : "v1"}`;
}
