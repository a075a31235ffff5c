import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { quote } from "../../lib/text/shell-quote.js";
import { graderOf } from "../benchmark/trials.js";
import { openLab } from "../harness/cli-agents/lab.js";
import { type Files, tempFolder, writeTask } from "../support/files.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { type Machine, OUTSIDE, RESOLVERS, startMachine } from "./machine.js";

// Traffic goes only to the servers of a machine that this file makes. Every name there resolves to OUTSIDE.
const LISTED = "198.51.100.9";
const UNLISTED = "198.51.100.20";
const DOWNLOAD_BYTES = 20_000_000;

/** Web servers that say which address was reached, a TCP server that speaks first, and a UDP echo. */
const SERVERS = `const pem = require("fs").readFileSync(0);
const answer = (request, response) =>
  request.resume().on("end", () => response.end(request.url === "/big" ? Buffer.alloc(${DOWNLOAD_BYTES}) : request.socket.localAddress));
for (const port of [53, 80]) require("http").createServer(answer).listen(port, "0.0.0.0");
require("https").createServer({ key: pem, cert: pem }, answer).listen(443, "0.0.0.0");
require("net").createServer((socket) => socket.on("error", () => {}).on("data", (bytes) => socket.write(bytes)).write("hello\\n")).listen(22, "0.0.0.0");
const udp = require("dgram").createSocket("udp4").on("message", (bytes, { port, address }) => udp.send(bytes, port, address));
udp.bind(443, "${OUTSIDE}");`;
const START_SERVERS = `for address in ${LISTED} ${UNLISTED}; do ip address add $address dev lo; done
openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout - 2>/dev/null | ${process.execPath} -e '${SERVERS}' &>/dev/null &
curl -sk --noproxy '*' --retry 30 --retry-connrefused --retry-delay 1 https://127.0.0.1`;

const GRADING_PROGRAMS =
  "/bin/bash curl tar rm mv cp ln chmod find xargs sha256sum wc tail sed env id touch sort tr timeout ps";
const BIN = fileURLToPath(new URL("../../bin/harness-lab.js", import.meta.url));

const get = (...options: string[]): string => `curl -sk -m 20 ${options.join(" ")}`;
const greetingOf = (host: string): string => `{ read -t 1 line </dev/tcp/${host}/22 && echo $line; }`;
const UDP_ECHO = `{ exec 4<>/dev/udp/${OUTSIDE}/443 && echo echo >&4 && timeout 5 head -1 <&4; }`;

/** Prints which of three hosts can be reached, as in "ab". */
const REACHED = `for name in a b c; do ${get("https://$name.test")} >/dev/null && printf $name; done`;
const reaches = (names: string): string => `{ got=$(${REACHED}); echo "reached: $got"; [ "$got" = "${names}" ]; }`;
const allow = (...hosts: string[]): string => `network_mode = "allowlist"\nallowed_hosts = ${JSON.stringify(hosts)}\n`;
const OFFLINE = 'network_mode = "no-network"\n';

/** The solution runs in the agent's phase. It passes only if both phases reach just what is expected. */
function phases(agent: string, verifier: string, folder = ""): Files {
  return {
    [`${folder}instruction.md`]: "Write the answer.",
    [`${folder}solution/solve.sh`]: `${reaches(agent)} && echo 42 >/app/answer.txt`,
    [`${folder}tests/test.sh`]: graderOf(`${reaches(verifier)} && grep -x 42 /app/answer.txt`)["tests/test.sh"],
  };
}

const PHASED_TASKS: Record<string, Files> = {
  "agent-listed": { "task.toml": `[agent]\n${allow("a.test")}`, ...phases("a", "abc") },
  "verifier-only": {
    "task.toml": `[environment]\n${OFFLINE}[verifier]\nnetwork_mode = "public"`,
    ...phases("", "abc"),
  },
  "open-connection": {
    "task.toml": `[verifier]\n${OFFLINE}`,
    "solution/solve.sh": `exec 3<>/dev/tcp/a.test/22 && read <&3 && ${UDP_ECHO} || exit
      touch waiting
      (until [ -e go ]; do sleep 0.1; done; echo more >&3; read -t 5 line <&3; echo "[$line]" >answer.txt; rm waiting) &>/dev/null &`,
    ...graderOf(
      "touch go; while [ -e waiting ]; do sleep 0.1; done; ! getent hosts a.test && grep -xF '[]' answer.txt",
    ),
  },
  steps: {
    "task.toml": `[environment]\n${allow("c.test")}[verifier]\n${allow("b.test")}
      [[steps]]\nname = "one"\n[steps.agent]\n${allow("a.test")}
      [[steps]]\nname = "two"\n[steps.verifier]\n${OFFLINE}`,
    ...phases("a", "b", "steps/one/"),
    ...phases("c", "", "steps/two/"),
    "steps/two/workdir/setup.sh": `echo 0 >answer.txt; ${reaches("c")}`,
  },
};

const SERVE = `perl -e 'socket(S, 2, 1, 0); bind(S, pack("S n x12", 2, 80)); listen(S, 9); while (accept(C, S)) { print C \`bash /look\`; close C }'`;
const DOCKER_TASKS: Record<string, Files> = {
  separate: {
    "task.toml": `artifacts = ["/app/answer.txt"]\n[agent]\n${allow("a.test")}[verifier.environment]\n${allow("b.test")}`,
    ...phases("a", "b"),
  },
  "side-service": {
    "task.toml": `[agent]\n${allow("a.test")}[environment.healthcheck]\ninterval_sec = 0.5\nretries = 20\ncommand = "grep -x abc </dev/tcp/side/80"`,
    "environment/docker-compose.yaml": {
      services: {
        side: {
          image: TEST_IMAGE,
          command: ["bash", "-c", `echo '${REACHED}' >/look; ${SERVE}`.replaceAll("$", () => "$$")],
        },
      },
    },
    "solution/solve.sh": `${reaches("a")} && grep -x a </dev/tcp/side/80 && echo 42 >answer.txt`,
    ...graderOf("grep -x 42 answer.txt && grep -x abc </dev/tcp/side/80"),
  },
};

describe.skipIf(process.platform !== "linux" || process.getuid?.() !== 0)("a network policy", () => {
  let machine: Machine;
  beforeAll(async () => {
    machine = await startMachine();
    await machine.run(START_SERVERS);
  });
  afterAll(() => machine?.stop());

  /** Runs a command of ours on the machine, in a folder that holds the tasks, and returns its document. */
  async function command(tasks: Record<string, Files>, words: string) {
    const folder = tempFolder();
    mkdirSync(join(folder, "tasks"));
    for (const [name, files] of Object.entries(tasks)) writeTask(join(folder, "tasks", name), files);
    return JSON.parse(await machine.run(`cd ${quote(folder)} && ${process.execPath} ${BIN} ${words} --json; true`));
  }

  describe.each(["bubblewrap", "docker"] as const)("in %s", (kind) => {
    needs(kind === "docker" ? "docker" : "slirp4netns");
    const flags = kind === "docker" ? `--sandbox docker --image ${TEST_IMAGE}` : "--sandbox bubblewrap";
    beforeAll(async () => {
      if (kind !== "docker") return;
      // Docker's default bridge cannot use a resolver on loopback.
      machine.useResolver(RESOLVERS["link-local"]);
      await machine.startDocker(GRADING_PROGRAMS);
    });

    it.each(kind === "docker" ? ["", "--network bridge"] : [""])("allows only what is listed %s", async (network) => {
      const cases: [script: string, printed: string][] = [
        [get("http://a.test"), OUTSIDE],
        [get("https://A.test."), OUTSIDE],
        [`${get("https://a.test/big")} | wc -c`, String(DOWNLOAD_BYTES)],
        [`head -c ${DOWNLOAD_BYTES} /dev/zero | ${get("--data-binary @- https://a.test")}`, OUTSIDE],
        [get("https://x.y.wild.test"), OUTSIDE],
        [`${get("-Z --parallel-immediate 'https://a.test/[1-40]'")} | grep -o ${OUTSIDE} | wc -l`, "40"],
        [get(`http://${LISTED}`), LISTED],
        [greetingOf(LISTED), "hello"],
        // A listed name leads to its own address, whichever the client had in mind.
        [get(`--resolve a.test:443:${UNLISTED} https://a.test`), OUTSIDE],
        [`(echo ${UNLISTED} a.test >>/etc/hosts); ${get("http://a.test")}`, OUTSIDE],
        ...["b.test", "x.a.test", "aa.test", "a.test.b.test", "wild.test", "notwild.test", OUTSIDE, UNLISTED].flatMap(
          (host): [string, string][] => [
            [get(`http://${host}`), ""],
            [get(`https://${host}`), ""],
          ],
        ),
        [get("http://b.test:53"), ""],
        [greetingOf("b.test"), ""],
        [UDP_ECHO, ""],
      ];
      const task = {
        "task.toml": `[agent]\n${allow("a.test", "*.wild.test", "198.51.100.8/30", "2001:db8::/32")}`,
        "environment/look.sh": cases.map(([script]) => `echo "$(${script})"`).join("\n"),
      };
      const { stdout, warnings } = await command(
        { task },
        `shell tasks/task --exec 'bash look.sh' ${flags} ${network}`,
      );
      const lines: string[] = stdout.split("\n");
      expect(cases.map(([script], index) => [script, lines[index]])).toEqual(cases);
      expect(warnings).toEqual([expect.stringContaining("This shell has the agent's network")]);
    });

    it("gives each phase its own, and leaves nothing behind", async () => {
      const tasks = kind === "docker" ? { ...PHASED_TASKS, ...DOCKER_TASKS } : PHASED_TASKS;
      const report = await command(tasks, `check-tasks --tasks tasks ${flags}`);
      expect(report.skipped).toEqual([]);
      expect(report.tasks).toMatchObject(Object.keys(tasks).map(() => ({ problem: null })));
      expect(await machine.run("ps -e -o comm= | grep -xE 'slirp4netns|perl'; true")).toBe("");
      if (kind === "docker") expect(await machine.run("docker ps -aq; docker network ls -qf type=custom")).toBe("");
    });
  });
});

describe("an agent CLI", () => {
  needs("slirp4netns");

  it("reaches its model in every phase, and the provider's web search only in a public one", async () => {
    const body = { model: "scripted", messages: [{ role: "user", content: "Search." }], web_search_options: {} };
    const command = `curl -s -H "authorization: Bearer $OPENAI_API_KEY" -d '${JSON.stringify(body)}' $OPENAI_BASE_URL/chat/completions`;
    const steps = { listed: allow("a.test"), open: "", closed: OFFLINE };
    const task: Files = {
      "task.toml": Object.entries(steps)
        .map(([name, policy]) => `[[steps]]\nname = "${name}"\n[steps.agent]\n${policy}`)
        .join(""),
      ...Object.fromEntries(Object.keys(steps).map((name) => [`steps/${name}/instruction.md`, "Search."])),
    };
    const { run, endpoint } = await openLab(() => ({ text: "Done." }), { harness: { agent: { command } }, task });
    await run({ sandbox: "bubblewrap" });
    expect(endpoint.turns.map((turn) => "web_search_options" in turn.body)).toEqual([false, true, false]);
  });
});
