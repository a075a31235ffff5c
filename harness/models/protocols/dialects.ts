import { anthropic } from "./anthropic.js";
import { chat } from "./chat.js";
import { gemini } from "./gemini.js";
import type { Dialect, Protocol } from "./protocol.js";
import { responses } from "./responses.js";

export const DIALECTS: Readonly<Record<Protocol, Dialect>> = { chat, responses, anthropic, gemini };
