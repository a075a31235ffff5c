import { defineConfig } from "vitest/config";

// The first run downloads about 2 GB, and builds an image for each CLI.
export default defineConfig({
  test: {
    include: ["tests/agents/*.slow.ts"],
    reporters: ["verbose"],
    testTimeout: 900_000,
    hookTimeout: 120_000,
  },
});
