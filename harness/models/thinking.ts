import type { Thinking } from "./model.js";

type Fields = Record<string, unknown>;
type Wording = (level: Thinking) => Fields;

const effortOf = (level: Thinking): string => (level === "off" ? "none" : level);
const effort: Wording = (level) => ({ reasoning_effort: effortOf(level) });
const templateSwitch: Wording = (level) => ({ chat_template_kwargs: { enable_thinking: level !== "off" } });

const ANTHROPIC_BUDGETS = { low: 1024, medium: 4096, high: 16_384 };

/** By shipped profile. This is kept out of the profiles, whose options are hashed to guard a resume. */
const WORDINGS: Readonly<Record<string, Wording>> = {
  openai: effort,
  gemini: effort,
  ollama: effort,
  openrouter: (level) => ({ reasoning: { effort: effortOf(level) } }),
  // Its compatible endpoint ignores `reasoning_effort`.
  anthropic: (level) => ({
    thinking: level === "off" ? { type: "disabled" } : { type: "enabled", budget_tokens: ANTHROPIC_BUDGETS[level] },
  }),
  vllm: (level) => ({ ...templateSwitch(level), ...(level !== "off" && effort(level)) }),
  // The model's chat template reads these, and ignores the one that it does not know.
  "llama.cpp": (level) => ({
    chat_template_kwargs: { enable_thinking: level !== "off", ...(level !== "off" && effort(level)) },
  }),
};

/** The request fields that ask a server for a level. An unknown server gets both common forms, and may refuse either. */
export function thinkingFields(level: Thinking, server = ""): Fields {
  return WORDINGS[server]?.(level) ?? { ...effort(level), ...templateSwitch(level) };
}
