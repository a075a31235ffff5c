import { readFileSync } from "node:fs";
import type { Files } from "../../support/files.js";

export const SERVER_SOURCE = readFileSync(new URL("server.cjs", import.meta.url), "utf8");
export const BEANS = { command: "node", args: ["-e", SERVER_SOURCE], env: { OWNER: "Ada's $HOME" } };

/** A Harbor task whose healthcheck starts our server on its sandbox's loopback. */
export function taskWithHttpServer(transport: "sse" | "streamable-http"): Files {
  const check = "(: </dev/tcp/127.0.0.1/8931) || { setsid node server.cjs 8931 &>/dev/null & exit 1; }";
  return {
    "environment/server.cjs": SERVER_SOURCE,
    "task.toml": `[environment]
network_mode = "no-network"
healthcheck = { command = '${check}', interval_sec = 0.5, retries = 60 }
[[environment.mcp_servers]]
name = "bean-jar"
transport = "${transport}"
url = "http://127.0.0.1:8931/${transport === "sse" ? "sse" : "mcp"}"
headers = { x-jar = "jar \${JAR:-big}" }`,
  };
}
