import { defineConfig } from "vitest/config";
import quick from "./vitest.config.js";

// Many seeds of combined faults. `npm run test:e2e` has each kind once.
export default defineConfig({
  test: {
    ...quick.test,
    include: ["tests/faults/*.faults.ts"],
    reporters: ["verbose", "./tests/support/summary.ts"],
    testTimeout: 600_000,
    hookTimeout: 240_000,
  },
});
