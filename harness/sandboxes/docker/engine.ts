import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type Docker from "dockerode";
import { z } from "zod";
import { InputError, messageOf } from "../../../lib/errors.js";

export interface EngineAddress {
  host: string;
  /** A folder with ca.pem, cert.pem and key.pem. */
  certificates?: string;
}

const contextSchema = z.object({ Endpoints: z.object({ docker: z.object({ Host: z.string() }) }) });
const PING_TIMEOUT_MS = 10_000;

function configFolder(env: NodeJS.ProcessEnv): string {
  return env.DOCKER_CONFIG || join(homedir(), ".docker");
}

function readJsonIfThere(path: string): unknown {
  try {
    return JSON.parse(readFileSync(path, "utf8").replace(/^\uFEFF/, ""));
  } catch {
    return null;
  }
}

/** The `docker` command's config file. One that is missing or unreadable holds nothing, as for that command. */
export function clientConfig(env: NodeJS.ProcessEnv = process.env): Record<string, unknown> {
  return Object(readJsonIfThere(join(configFolder(env), "config.json")));
}

/** The engine that the `docker` command would use: DOCKER_HOST, else the chosen context, else the usual socket. */
export function engineAddress(env: NodeJS.ProcessEnv = process.env): EngineAddress {
  const folder = configFolder(env);
  if (env.DOCKER_HOST) {
    return {
      host: env.DOCKER_HOST,
      certificates: env.DOCKER_CERT_PATH || (env.DOCKER_TLS_VERIFY ? folder : undefined),
    };
  }
  const config = z.object({ currentContext: z.string() }).safeParse(clientConfig(env));
  const name = env.DOCKER_CONTEXT || config.data?.currentContext;
  if (!name || name === "default") return { host: "unix:///var/run/docker.sock" };
  const id = createHash("sha256").update(name).digest("hex");
  const context = contextSchema.safeParse(readJsonIfThere(join(folder, "contexts", "meta", id, "meta.json")));
  if (!context.success) throw new InputError(`The Docker context "${name}" does not exist. See \`docker context ls\`.`);
  const certificates = join(folder, "contexts", "tls", id, "docker");
  return {
    host: context.data.Endpoints.docker.Host,
    certificates: existsSync(certificates) ? certificates : undefined,
  };
}

function clientOptions({ host, certificates }: EngineAddress): Docker.DockerOptions {
  if (host.startsWith("unix://")) return { socketPath: host.slice("unix://".length), host: undefined };
  const url = new URL(host.includes("://") ? host : `tcp://${host}`);
  if (url.protocol === "ssh:") {
    return { protocol: "ssh", host: url.hostname, port: url.port || 22, username: url.username || undefined };
  }
  if (!certificates) return { protocol: "http", host: url.hostname, port: url.port || 2375 };
  const [ca, cert, key] = ["ca.pem", "cert.pem", "key.pem"].map((name) =>
    existsSync(join(certificates, name)) ? readFileSync(join(certificates, name)) : undefined,
  );
  return { protocol: "https", host: url.hostname, port: url.port || 2376, ca, cert, key };
}

/** Throws an InputError that says why no engine answers. */
export async function connectDocker(): Promise<Docker> {
  const address = engineAddress();
  const unreachable = (why: string): Error =>
    new InputError(`No Docker engine answers at ${address.host} (${why}). Start one, or set DOCKER_HOST.`);
  try {
    const options = clientOptions(address);
    // Looking first spares machines without Docker the cost of loading its client.
    if (options.socketPath && !existsSync(options.socketPath)) throw new Error("no such socket");
    const { default: Client } = await import("dockerode");
    await new Client({ ...options, timeout: PING_TIMEOUT_MS }).ping();
    return new Client(options);
  } catch (error) {
    throw unreachable(messageOf(error));
  }
}

/** The HTTP status of an engine's refusal. */
export function statusOf(error: unknown): number | undefined {
  return z.object({ statusCode: z.number() }).safeParse(error).data?.statusCode;
}

/** The engine does not count its GPUs, but it says whether NVIDIA's runtime is installed. */
export async function hasGpus(docker: Docker): Promise<boolean> {
  const info = z.object({ Runtimes: z.record(z.string(), z.unknown()) }).safeParse(await docker.info());
  return "nvidia" in (info.data?.Runtimes ?? {});
}
