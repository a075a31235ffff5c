import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { InfrastructureError, messageOf } from "../../lib/errors.js";
import type { Channel, Sandbox } from "../sandboxes/sandbox.js";
import { multiplex } from "./multiplex.js";
import { relayScript } from "./relay.js";

export interface Tunnel {
  port: number;
  /** Set only when the sandbox has died. A relay that cannot come back in a live one is the agent's doing. */
  fault(): InfrastructureError | null;
  close(): void;
}

const START_TIMEOUT_MS = 60_000;
const PAUSE_STEP_MS = 50;
const LONGEST_PAUSE_MS = 1000;

/** Carries connections to a port on the sandbox's loopback out to `onConnection`. */
export async function openTunnel(
  sandbox: Sandbox,
  node: string,
  onConnection: (connection: Duplex) => void,
): Promise<Tunnel> {
  let channel: Channel | undefined;
  let closed = false;
  let fault: InfrastructureError | null = null;

  async function startRelay(port: number): Promise<number | null> {
    // A task's NODE_OPTIONS is meant for its own programs, and must not affect the relay.
    const opened = await sandbox.openChannel(["env", "NODE_OPTIONS=", node, "-e", relayScript(port)]);
    channel = opened;
    if (closed) opened.close();
    const deadline = setTimeout(opened.close, START_TIMEOUT_MS);
    return multiplex(opened, onConnection).finally(() => clearTimeout(deadline));
  }

  /** Restarts the relay whenever it ends, on the port that the CLI already knows. */
  async function keepOpen(port: number): Promise<void> {
    for (let deaths = 0; ; deaths++) {
      await channel?.ended;
      await sleep(Math.min(deaths * PAUSE_STEP_MS, LONGEST_PAUSE_MS), undefined, { ref: false });
      if (closed) return;
      await startRelay(port).then(
        () => {
          fault = null;
        },
        (error: unknown) => {
          if (!closed) fault = new InfrastructureError("sandbox", `The gateway's tunnel died. ${messageOf(error)}`);
        },
      );
    }
  }

  const port = await startRelay(0);
  if (port === null) {
    const why = (await channel?.ended) || "it said nothing";
    throw new InfrastructureError("sandbox", `The gateway's relay did not start with ${node}: ${why}`);
  }
  void keepOpen(port);
  return {
    port,
    fault: () => fault,
    close() {
      closed = true;
      channel?.close();
    },
  };
}
