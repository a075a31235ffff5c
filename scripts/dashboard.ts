import { Option } from "commander";
import { numberWhere, repeated } from "../experiments/flags.js";
import type { DashboardFileOptions } from "../index.js";
import { plural } from "../lib/text/wording.js";
import { invocation } from "./cli/catalogue.js";
import { command } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const port = numberWhere(
  (value) => Number.isInteger(value) && value >= 0 && value <= 65_535,
  "a port, from 0 to 65535",
);
const size = numberWhere((value) => value >= 0.2, "megabytes, 0.2 or more");

const program = command("dashboard")
  .addOption(
    new Option("--port <n>", "on 127.0.0.1; 0 picks a free one (default: 4180)").argParser(port).conflicts("out"),
  )
  .option("--out <file>", "write one HTML file that needs no server, and serve nothing")
  .option("--from <run>", "with --out, only this stored run; repeatable (default: all)", repeated)
  .option("--max-mb <n>", "with --out, the file's greatest size (default: 15)", size);

await main<Partial<DashboardFileOptions> & { port?: number }>(program, async ({ lab, options, terminal, show }) => {
  const { out, from, maxMb } = options;
  if (out === undefined) {
    if (from !== undefined || maxMb !== undefined)
      throw new lab.InputError("--from and --max-mb shape the file that --out writes. The server shows every run.");
    const { url } = await lab.serveDashboard({ ...options, invocation });
    terminal.headline(`The dashboard is at ${url}`);
    terminal.say("It only reads the store, and follows runs as they go. Ctrl-C ends it.");
    terminal.document({ url });
    return EXIT.done;
  }
  const written = await lab.writeDashboard({ ...options, out });
  const held = `${plural(written.runs.length, "run")} and ${plural(written.trajectories, "trajectory", "trajectories")}`;
  show.path(`Wrote ${held} in ${(written.bytes / 1e6).toFixed(1)} MB`, written.out);
  terminal.say(written.notices.map((notice) => `- ${notice}`).join("\n"));
  terminal.document(written);
  return EXIT.done;
});
