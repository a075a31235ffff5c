import type { LookupAddress } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import type { Allow } from "./allow.js";

export type Resolver = (hostname: string) => Promise<LookupAddress[]>;

/** Whether an address is routed on the internet. Anything that is not an address in its usual form is not. */
export function isPublicAddress(text: string): boolean {
  if (isIP(text) === 0 || !ipaddr.isValid(text)) return false;
  const address = ipaddr.parse(text);
  if (address.kind() === "ipv4") return address.range() === "unicast";
  // A mapped address, and one behind NAT64, leads to the IPv4 address in its last four bytes.
  if (["::ffff:0:0/96", "64:ff9b::/96"].some((range) => address.match(ipaddr.parseCIDR(range))))
    return isPublicAddress(address.toByteArray().slice(12).join("."));
  return address.range() === "unicast" && address.match(ipaddr.parseCIDR("2000::/3"));
}

export function isAllowed(url: URL, allow: Allow): boolean {
  if (allow === "all") return true;
  const port = url.port || (url.protocol === "https:" ? "443" : "80");
  const bare = (hostname: string): string => hostname.replace(/\.$/, "");
  return allow.some((entry) => {
    const ownPort = /:(\d+)$/.exec(entry)?.[1] ?? port;
    return bare(new URL(`http://${entry}`).hostname) === bare(url.hostname) && Number(ownPort) === Number(port);
  });
}

const refusal = (url: URL): Error =>
  new Error(`its address is not public. To read it, add "${url.host}" to workflow.briefs.research.allow`);

/**
 * The look-up for one connection to `url`. The socket gets the very answers that were checked, so a name cannot change
 * its address in between. Throws at once for a numeric host, which a socket does not look up.
 */
export function guardedLookup(url: URL, allow: Allow, resolve: Resolver): LookupFunction {
  const accepts = (address: string): boolean => isAllowed(url, allow) || isPublicAddress(address);
  // URL has already rewritten forms such as 0x7f.1 and 2130706433.
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (isIP(host) !== 0 && !accepts(host)) throw refusal(url);
  return (hostname, options, done) => {
    resolve(hostname).then(
      (answers) => {
        const [first] = answers;
        if (!first) done(new Error("its host has no address"), []);
        else if (!answers.every(({ address }) => accepts(address))) done(refusal(url), []);
        else if (options.all) done(null, answers);
        else done(null, first.address, first.family);
      },
      (error: Error) => done(error, []),
    );
  };
}
