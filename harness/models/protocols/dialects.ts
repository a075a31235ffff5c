import { chat } from "./chat.js";
import { gemini } from "./gemini.js";
import { messages } from "./messages.js";
import type { Dialect, ProtocolName } from "./protocol.js";
import { responses } from "./responses.js";

export const DIALECTS: Readonly<Record<ProtocolName, Dialect>> = { chat, responses, messages, gemini };
