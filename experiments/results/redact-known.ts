import { shippedProfiles } from "../../harness/models/profiles.js";
import { secretRemover, secretsInQuery } from "../../harness/models/transport/secrets.js";
import { InputError } from "../../lib/errors.js";
import type { Mask } from "../../lib/redaction/assignments.js";
import { isSearchable, secretsIn } from "../../lib/redaction/names.js";
import { readConfig, type SettingsInput } from "../options.js";

export interface KeyOptions extends Pick<SettingsInput, "baseUrl" | "apiKeyEnv" | "profiles"> {
  embeddingKeyEnv?: string;
  embeddingUrl?: string;
}

/** The base64 of a shorter value could occur by chance. */
const SHORTEST_IN_BASE64 = 12;

function configOrNone(): SettingsInput {
  try {
    return readConfig();
  } catch (error) {
    // Whatever needs the config reports its faults. A library's caller may not use it at all.
    if (!(error instanceof InputError)) throw error;
    return {};
  }
}

/** The secrets that this process holds: in its environment, and in the queries of its endpoints' addresses. */
export function knownSecrets(options: KeyOptions): string[] {
  const config = configOrNone();
  const profiles = [shippedProfiles, config.profiles, options.profiles].flatMap((table) => Object.values(table ?? {}));
  const endpoints = [options, config, ...profiles];
  const names = [...endpoints.map(({ apiKeyEnv }) => apiKeyEnv), options.embeddingKeyEnv];
  const urls = [...endpoints.map(({ baseUrl }) => baseUrl), options.embeddingUrl];
  const inQueries = urls.flatMap((url) => (url && URL.canParse(url) ? secretsInQuery(new URL(url)) : []));
  const named = new Set(names.filter((name) => typeof name === "string"));
  return [...secretsIn(process.env, named), ...inQueries.filter(isSearchable)];
}

/** Inside longer base64, a value starts at one of three offsets. The characters that it shares with its neighbours are cut. */
function base64Forms(secret: string): string[] {
  if (secret.length < SHORTEST_IN_BASE64) return [];
  return [0, 1, 2].map((offset) => {
    const bytes = Buffer.from(" ".repeat(offset) + secret);
    return bytes.toString("base64").slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
}

/** Makes a function that masks these values, however they are escaped or encoded. */
export function valueMasker(secrets: readonly string[], mask: Mask): (text: string) => string {
  // The remover knows the escapes of printable ASCII. Line breaks and other letters have escapes of their own.
  const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);
  const forms = secrets.flatMap((secret) => [
    secret,
    ...(/^[ -~]*$/.test(secret) ? [] : [inJson(secret), encodeURIComponent(secret.toWellFormed())]),
    ...base64Forms(secret),
  ]);
  return secretRemover([...new Set(forms)], mask);
}
