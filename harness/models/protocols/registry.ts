import { chat } from "./chat.js";
import { gemini } from "./gemini.js";
import { messages } from "./messages.js";
import { responses } from "./responses.js";

/**
 * Every protocol, by the name that a profile's `protocol` gives it. To add one, write a `Protocol` object in a file
 * beside the others and list it here. The profile key, the probe and the gateway's routes follow from that.
 */
export const PROTOCOLS = { chat, responses, messages, gemini };

export type ProtocolName = keyof typeof PROTOCOLS;

export const PROTOCOL_NAMES = Object.keys(PROTOCOLS) as ProtocolName[];

/** Those that our own loop speaks. The gateway serves them all. */
export const LOOP_PROTOCOLS: ProtocolName[] = PROTOCOL_NAMES.filter((name) => PROTOCOLS[name].client);
