/**
 * Which of a harness's last five commits helped? This zx script asks git for the commits, and compares each with the
 * oldest of them in one run. Tasks, model and budget come from harness-lab.config.json.
 *
 *   npx tsx examples/last-five-commits.ts ./my-harness
 */
import { compare, loadConfig, percent } from "harness-lab";
import { $, echo } from "zx";

const [harness = "."] = process.argv.slice(2);

const log = await $`git -C ${harness} log -5 --reverse --format=${"%h %s"} -- .`;
const commits = log.lines().map((line) => ({ line, ref: `#${line.split(" ")[0]}` }));
const [oldest, ...later] = commits;
if (!oldest || later.length === 0) throw new Error(`${harness} needs at least two commits.`);

const { finding, reportPath, incomplete } = await compare({
  ...loadConfig(),
  control: harness + oldest.ref,
  treatment: later.map(({ ref }) => harness + ref),
  // The run is named after what it runs, so asking again buys nothing.
  reuse: "commits",
});

echo`Against ${oldest.line}:`;
for (const { line, ref } of later) {
  const found = finding?.comparisons.find(({ treatment }) => treatment.endsWith(ref));
  const rates = found && `${percent(found.passRate.control)} to ${percent(found.passRate.treatment)}`;
  echo`  ${line}: ${found ? `${found.verdict}, ${rates}` : "no graded trial"}`;
}
echo`Report: ${reportPath}`;
if (incomplete) throw new Error(incomplete);
