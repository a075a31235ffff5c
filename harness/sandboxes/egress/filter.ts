import { readFileSync } from "node:fs";
import { InfrastructureError } from "../../../lib/errors.js";
import { packagePath } from "../../../lib/package-files.js";
import type { Sandbox } from "../sandbox.js";
import type { ShellStreams } from "../shell/shell.js";
import { firewallFor, PROXY_MARK, PROXY_PORT } from "./firewall.js";
import { type NetworkPolicy, prefixBits } from "./policy.js";

/** The firewall and the proxy of one network namespace. They run outside the sandbox, which cannot change them. */
export interface EgressFilter {
  /** Resolves once the policy is in force. */
  setPolicy(policy: NetworkPolicy): Promise<void>;
  /** Throws an InfrastructureError if the proxy has ended. The firewall outlives it, so nothing more gets out. */
  checkHealth(): void;
}

const APPLY_TIMEOUT_MS = 60_000;

/** The Perl program that a namespace's holder runs. With no `resolvConf`, it reads its own /etc/resolv.conf. */
export function proxyProgram(resolvConf = ""): string {
  const resolvers = `pack("H*", "${Buffer.from(resolvConf).toString("hex")}")`;
  const settings = `my ($PROXY_PORT, $PROXY_MARK, $RESOLV_CONF) = (${PROXY_PORT}, ${PROXY_MARK}, ${resolvers});`;
  return `${settings}\n${readFileSync(packagePath("harness/sandboxes/egress/proxy.pl"), "utf8")}`;
}

function policyLine({ mode, allowedHosts }: NetworkPolicy): string {
  // A sandbox's network carries IPv4 only.
  const entries = allowedHosts
    .filter((entry) => !entry.includes(":"))
    .map((entry) => (prefixBits(entry) === null ? entry : `/${prefixBits(entry)}`));
  return `${[firewallFor(mode), ...entries].join(" ")}\n`;
}

/** Takes control of a holder that runs `proxyProgram` and has said that it is ready, and sets the first policy. */
export async function startFilter(
  { stdin, stdout, stderr }: ShellStreams,
  first: NetworkPolicy,
): Promise<EgressFilter> {
  let stderrTail = "";
  let failure: InfrastructureError | undefined;
  let settle = (): void => {};
  let inForce = "";

  function fail(): void {
    const why = stderrTail.trim() || "Its proxy has stopped.";
    failure ??= new InfrastructureError("sandbox", `The task's network policy cannot be enforced. ${why}`);
    settle();
  }

  function checkHealth(): void {
    if (failure) throw failure;
  }

  async function setPolicy(policy: NetworkPolicy): Promise<void> {
    checkHealth();
    const line = policyLine(policy);
    if (line === inForce) return;
    const deadline = setTimeout(fail, APPLY_TIMEOUT_MS);
    await new Promise<void>((resolve) => {
      settle = resolve;
      stdin.write(line);
    });
    clearTimeout(deadline);
    checkHealth();
    inForce = line;
  }

  stdin.on("error", () => {});
  stderr.on("data", (chunk: Buffer) => {
    stderrTail = (stderrTail + chunk).slice(-300);
  });
  stdout.on("data", () => settle());
  // Its error message arrives on stderr, which can be a moment behind stdout.
  stdout.once("close", () => setTimeout(fail, 20));
  await setPolicy(first);
  return { setPolicy, checkHealth };
}

/** A sandbox on a network that runs outside it. The agent cannot have stopped that, so its failure is an outage. */
export function onNetwork<Opened extends Sandbox>(sandbox: Opened, network: Partial<EgressFilter>): Opened {
  return {
    ...sandbox,
    setNetworkPolicy: network.setPolicy,
    async checkHealth() {
      await sandbox.checkHealth();
      network.checkHealth?.();
    },
    async diagnose() {
      try {
        network.checkHealth?.();
      } catch {
        return "outage";
      }
      return sandbox.diagnose();
    },
  };
}
