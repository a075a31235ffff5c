/** Every real model that the code names, in defaults, help and hints. Providers retire models, so they are kept here. */
export const MODEL_NAMES = {
  cheap: "openai/gpt-6-luna",
  strong: "openai/gpt-6.1-sol",
  local: "ollama/qwen3-coder",
  image: "openai/gpt-image-2",
} as const;

/** A low-priced model of each hosted profile, for a first experiment. */
export const FIRST_MODELS = [
  MODEL_NAMES.cheap,
  "anthropic/claude-haiku-5-5",
  "gemini/gemini-3.8-flash",
  `openrouter/${MODEL_NAMES.cheap}`,
];
