import { invocation } from "./cli/catalogue.js";
import { command, numberWhere } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const port = numberWhere(
  (value) => Number.isInteger(value) && value >= 0 && value <= 65_535,
  "a port, from 0 to 65535",
);

const program = command("dashboard").option("--port <n>", "on 127.0.0.1; 0 picks a free one (default: 4180)", port);

await main<{ port?: number }>(program, async ({ lab, options, terminal }) => {
  const { url } = await lab.serveDashboard({ ...options, invocation });
  terminal.headline(`The dashboard is at ${url}`);
  terminal.say("It only reads the store, and follows runs as they go. Ctrl-C ends it.");
  terminal.document({ url });
  return EXIT.done;
});
