import { defineConfig } from "vitest/config";
import quick from "./vitest.config.js";

// Whole commands in real containers and browsers: too slow for `npm test`, and run by `.ci/run`.
export default defineConfig({
  test: { ...quick.test, include: ["tests/**/*.e2e.ts"], testTimeout: 240_000, hookTimeout: 240_000 },
});
