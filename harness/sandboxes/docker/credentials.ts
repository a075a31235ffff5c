import { z } from "zod";
import { clientConfig } from "./engine.js";

/** With the field names of the Docker Engine API. */
export interface Credentials {
  username?: string;
  password?: string;
  identitytoken?: string;
  serveraddress: string;
}

/** Finds the user's login for a registry's host, or undefined if there is none. */
export type CredentialSource = (host: string) => Promise<Credentials | undefined>;

const DOCKER_HUB = "index.docker.io";
/** `docker login` files Docker Hub under this address, and every other registry under its host. */
const DOCKER_HUB_ADDRESS = "https://index.docker.io/v1/";
const HELPER_TIMEOUT = "60s";

const optionalText = z.string().optional();
const configSchema = z.object({
  auths: z
    .record(
      z.string(),
      z.object({ auth: optionalText, username: optionalText, password: optionalText, identitytoken: optionalText }),
    )
    .catch({}),
  credsStore: optionalText.catch(undefined),
  credHelpers: z.record(z.string(), z.string()).catch({}),
});
const helperReply = z.object({ Username: z.string(), Secret: z.string() });

function hostOf(address: string): string {
  const [host = ""] = address.replace(/^https?:\/\//, "").split("/");
  return ["docker.io", "registry-1.docker.io"].includes(host) ? DOCKER_HUB : host;
}

/** The first part of an image's name is a registry if it looks like a host. */
export function registryOf(image: string): string {
  const [first = "", ...rest] = image.split("/");
  return rest.length > 0 && /[.:]|^localhost$/.test(first) ? first : DOCKER_HUB;
}

async function askHelper(helper: string, serveraddress: string): Promise<Credentials | undefined> {
  const program = `docker-credential-${helper}`;
  const { $ } = await import("zx/core");
  // The address is piped in, because bash reads ~/.bashrc if its stdin is a socket, as Node's pipes are.
  const run = $({ stdio: ["ignore", "pipe", "pipe"], timeout: HELPER_TIMEOUT, quiet: true, nothrow: true });
  const result = await run`exec ${program} get < <(printf %s ${serveraddress})`;
  // The helpers' protocol has this sentence in place of a code.
  if (result.stdout.includes("credentials not found in native keychain")) return undefined;
  if (!result.ok) throw new Error(`${program} failed: ${result.stdall.trim() || "it printed nothing"}`);
  try {
    const { Username: username, Secret: secret } = helperReply.parse(JSON.parse(result.stdout));
    return username === "<token>"
      ? { identitytoken: secret, serveraddress }
      : { username, password: secret, serveraddress };
  } catch {
    // A parser's message would quote the secret.
    throw new Error(`${program} did not print a Username and a Secret as JSON.`);
  }
}

/** As the `docker` command does: the registry's own helper, else the default helper, else the config file's entry. */
async function findCredentials(host: string): Promise<Credentials | undefined> {
  const { auths, credsStore, credHelpers } = configSchema.parse(clientConfig());
  const entryIn = <Value>(table: Record<string, Value>): Value | undefined =>
    table[host] ?? Object.entries(table).find(([address]) => hostOf(address) === host)?.[1];
  const serveraddress = host === DOCKER_HUB ? DOCKER_HUB_ADDRESS : host;
  const helper = entryIn(credHelpers) ?? credsStore;
  if (helper) return askHelper(helper, serveraddress);
  const { auth, ...stored } = entryIn(auths) ?? {};
  if (!auth) return stored.password || stored.identitytoken ? { ...stored, serveraddress } : undefined;
  const [username, password] = Buffer.from(auth, "base64").toString().split(/:(.*)/s);
  return { ...stored, username, password, serveraddress };
}

/** A helper that fails is reported to `onProblem` and gives no login, since a public image needs none. */
export function userCredentials(onProblem: (problem: unknown) => void): CredentialSource {
  return (host) => findCredentials(hostOf(host)).catch((error: unknown) => void onProblem(error));
}
