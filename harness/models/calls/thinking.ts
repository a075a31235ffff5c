import type { Thinking } from "../model.js";
import type { Body } from "../protocols/protocol.js";

export const effortOf = (level: Thinking): string => (level === "off" ? "none" : level);

const effort = (level: Thinking): Body => ({ reasoning_effort: effortOf(level) });
const templateSwitch = (level: Thinking): Body => ({ chat_template_kwargs: { enable_thinking: level !== "off" } });

const CLAUDE_BUDGETS = { low: 1024, medium: 4096, high: 16_384 };

/** Current Claude models take only the first form, and those before 4.6 only the second. */
export function claudeThinkingFields(level: Thinking): Body[] {
  if (level === "off") return [{ thinking: { type: "disabled" } }];
  return [
    { thinking: { type: "adaptive" }, output_config: { effort: level } },
    { thinking: { type: "enabled", budget_tokens: CLAUDE_BUDGETS[level] } },
  ];
}

/** By shipped profile. This is kept out of the profiles, whose options are hashed to guard a resume. */
const CHAT_FORMS: Readonly<Record<string, (level: Thinking) => Body[]>> = {
  openai: (level) => [effort(level)],
  gemini: (level) => [effort(level)],
  ollama: (level) => [effort(level)],
  openrouter: (level) => [{ reasoning: { effort: effortOf(level) } }],
  // Its compatible endpoint ignores `reasoning_effort`, and documents only the budget.
  anthropic: (level) => claudeThinkingFields(level).toReversed(),
  vllm: (level) => [{ ...templateSwitch(level), ...(level !== "off" && effort(level)) }, templateSwitch(level)],
  // The model's chat template reads these, and ignores the one that it does not know.
  "llama.cpp": (level) => [
    { chat_template_kwargs: { enable_thinking: level !== "off", ...(level !== "off" && effort(level)) } },
  ],
};

/** The ways to ask for a level in Chat Completions. An unknown server gets both common forms, then each alone. */
export function chatThinkingFields(level: Thinking, server = ""): Body[] {
  return (
    CHAT_FORMS[server]?.(level) ?? [
      { ...effort(level), ...templateSwitch(level) },
      effort(level),
      templateSwitch(level),
    ]
  );
}
