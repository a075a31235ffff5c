import { z } from "zod";
import { clientConfig, engineAddress } from "./engine.js";

const VARIABLES = {
  httpProxy: "HTTP_PROXY",
  httpsProxy: "HTTPS_PROXY",
  ftpProxy: "FTP_PROXY",
  allProxy: "ALL_PROXY",
  noProxy: "NO_PROXY",
};
const LOOPBACK = ["localhost", "127.0.0.1", "::1"];

const proxiesSchema = z.record(z.string(), z.record(z.string(), z.string())).catch({});

/**
 * The variables that the `docker` command gives to builds and containers for the `proxies` of its config file. A proxy
 * cannot reach a sandbox's loopback or its `localHosts`, so those bypass it.
 */
export function proxyVariables(localHosts: readonly string[] = []): Record<string, string> {
  const proxies = proxiesSchema.parse(clientConfig().proxies);
  const configured = proxies[engineAddress().host] ?? proxies.default ?? {};
  if (Object.keys(configured).length === 0) return {};
  const noProxy = [configured.noProxy, ...LOOPBACK, ...localHosts].filter(Boolean).join(",");
  const variables: Record<string, string> = {};
  for (const [key, name] of Object.entries(VARIABLES)) {
    const value = key === "noProxy" ? noProxy : configured[key];
    if (value) Object.assign(variables, { [name]: value, [name.toLowerCase()]: value });
  }
  return variables;
}
