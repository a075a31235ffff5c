export type Environment = Readonly<Record<string, string | undefined>>;

/** The proxy that the environment names for a URL. Loopback is direct, since a proxy's loopback is not ours. */
export function proxyFor(url: URL, env: Environment): string | null {
  const read = (name: string): string => env[name] || env[name.toUpperCase()] || "";
  const secure = url.protocol === "https:";
  const proxy = read(secure ? "https_proxy" : "http_proxy");
  if (proxy === "" || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)) return null;
  const names = [url.hostname, `${url.hostname}:${url.port || (secure ? 443 : 80)}`];
  const exempt = read("no_proxy")
    .split(/[\s,]+/)
    .map((entry) => entry.toLowerCase().replace(/^\*?\./, ""))
    .some((entry) => entry === "*" || (entry !== "" && names.some((name) => `.${name}`.endsWith(`.${entry}`))));
  if (exempt) return null;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}
