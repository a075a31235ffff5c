import { execFileSync } from "node:child_process";

/** Tests of the commands run the compiled bin. Types are checked by `npm run typecheck`, not here. */
export default function build() {
  execFileSync("npx", ["tsc", "-p", "tsconfig.build.json", "--noCheck"], { stdio: "inherit" });
  execFileSync(process.execPath, ["dist/experiments/queue/stamp-build.js"], { stdio: "inherit" });
}
