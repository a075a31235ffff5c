import type { Reporter, TestModule } from "vitest/node";

/** Says why tests were skipped, which the default reporter does not, and ends with one plain line of totals. */
export default class Summary implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]) {
    const results = modules.flatMap((module) => [...module.children.allTests()].map((test) => test.result()));
    const count = (state: string) => results.filter((result) => result.state === state).length;
    const reasons = results.flatMap((result) => (result.state === "skipped" ? [result.note ?? "no reason given"] : []));
    for (const reason of new Set(reasons)) {
      console.log(`Skipped ${reasons.filter((other) => other === reason).length}: ${reason}`);
    }
    const brokenFiles = modules.filter((module) => module.errors().length > 0).length;
    console.log(`${count("passed")} passed, ${count("failed") + brokenFiles} failed, ${count("skipped")} skipped`);
  }
}
