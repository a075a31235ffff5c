import { ISOLATING_KINDS } from "../harness/sandboxes/registry.js";
import { command, modelFlags, taskFlags } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const program = modelFlags(taskFlags(command("doctor"))).option(
  "--queue <url>",
  "also check this Redis and its workers",
);

await main(program, async ({ lab, options, terminal }) => {
  const checks = await lab.doctor(options);
  const broken = checks.filter(({ status }) => status === "broken").map(({ name }) => name);
  const isolated = checks.some(({ name, status }) => [...ISOLATING_KINDS, "workers"].includes(name) && status === "ok");
  const ready = isolated
    ? "Ready to run."
    : "Ready for builtin. A real model needs Docker or bubblewrap, or --sandbox host.";
  terminal.headline(broken.length > 0 ? `To fix: ${broken.join(", ")}.` : ready);
  terminal.say();
  terminal.table(
    ["Check", "Status", "Detail"],
    checks.map(({ name, status, detail }) => [name, status, detail]),
  );
  terminal.document({ ok: broken.length === 0, checks });
  return broken.length === 0 ? EXIT.done : EXIT.unfinished;
});
