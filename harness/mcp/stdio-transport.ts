import { ReadBuffer, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { messageOf } from "../../lib/errors.js";
import { LIMITS } from "../../lib/input/limits.js";
import type { Channel } from "../sandboxes/sandbox.js";

export interface StdioTransport extends Transport {
  /** What the server last printed that was no message. It waits for the server to end. */
  lastOutput(): Promise<string>;
}

const KEPT_STDOUT = 500;

/** The SDK's own stdio transport starts a process on this machine. This one speaks to a process in a sandbox. */
export function stdioTransport(channel: Channel): StdioTransport {
  const buffer = new ReadBuffer({ maxBufferSize: LIMITS.sandboxFileBytes });
  let hasSpoken = false;
  let stdout = "";

  function deliverMessages(): void {
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        hasSpoken = true;
        transport.onmessage?.(message);
      } catch {
        // Many servers log to stdout. Such a line is passed over.
      }
    }
  }

  function receive(bytes: Buffer): void {
    if (!hasSpoken) stdout = (stdout + bytes.subarray(-KEPT_STDOUT)).slice(-KEPT_STDOUT);
    try {
      buffer.append(bytes);
    } catch (error) {
      stdout = messageOf(error);
      void channel.kill();
      return;
    }
    deliverMessages();
    if (hasSpoken) stdout = "";
  }

  const transport: StdioTransport = {
    async start() {
      void channel.ended.then(() => transport.onclose?.());
      channel.start(receive);
    },
    send: async (message) => channel.write(Buffer.from(serializeMessage(message))),
    close: () => channel.kill(),
    lastOutput: async () => `${stdout.trim()}\n${await channel.ended}`.trim(),
  };
  return transport;
}
