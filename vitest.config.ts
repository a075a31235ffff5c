import { defineConfig } from "vitest/config";

const project = (name: string, include: string, timeoutMs: number) => ({
  test: { name, include: [include], testTimeout: timeoutMs, hookTimeout: timeoutMs },
});

export default defineConfig({
  test: {
    globalSetup: "tests/support/build.ts",
    reporters: ["default", "./tests/support/summary.ts"],
    maxWorkers: "100%",
    projects: [
      project("quick", "tests/**/*.test.ts", 120_000),
      // Whole commands in real containers and browsers. `.ci/run` runs these too.
      project("e2e", "tests/**/*.e2e.ts", 240_000),
      // Many seeds of combined faults. The project above has each kind once.
      project("faults", "tests/faults/*.faults.ts", 600_000),
      // The real agent CLIs. The first run downloads about 2 GB, and builds an image for each.
      project("agents", "tests/harness/cli-agents/*.slow.ts", 900_000),
      // Our clients against llama.cpp and LiteLLM, with a real model. Their servers.ts says what to set.
      project("servers", "tests/harness/models/servers/*.slow.ts", 600_000),
    ],
  },
});
