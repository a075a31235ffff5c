import { defineConfig } from "vitest/config";

// Our clients against llama.cpp and LiteLLM, with a real model. docs/protocols.md says what to install.
export default defineConfig({
  test: {
    include: ["tests/servers/*.slow.ts"],
    reporters: ["verbose"],
    testTimeout: 600_000,
    hookTimeout: 300_000,
  },
});
