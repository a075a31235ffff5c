import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { interpolate, splitWords } from "../../benchmark/load/compose/variables.js";
import { chooseSandbox } from "../../benchmark/trial/choose-sandbox.js";
import { InputError } from "../../lib/errors.js";
import { type Files, tempFolder, writeTask } from "../support/files.js";
import { loaded, offline, taskWith } from "./trials.js";

const COMPOSE = "environment/docker-compose.yaml";
const withDb = (settings: string, rest = ""): Files => ({
  [COMPOSE]: `services:\n  db: { image: pg, ${settings} }\n${rest}`,
});
const db = (files: Files, allowEnv: string[] = []) =>
  taskWith(files, allowEnv).compose?.services.find(({ name }) => name === "db");

describe("a compose file", () => {
  it.each([
    ["privileged: true", "services.db.privileged: true"],
    ["network_mode: host", "services.db.network_mode: host"],
    ["pid: host, ipc: host", 'services.db.pid" and the compose setting "services.db.ipc'],
    ["devices: [/dev/kvm]", "services.db.devices"],
    ["cap_add: [SYS_ADMIN]", "services.db.cap_add"],
    ["volumes: [/srv/data:/data]", "/srv/data, from outside its folder"],
    ["volumes: [../../other:/data]", "../../other, from outside its folder"],
    ["volumes: [~/notes:/data]", "~/notes, from outside its folder"],
    ["volumes: ['./a:/a:rshared']", "services.db.volumes.0.rshared"],
    ["volumes: [{ type: npipe, target: /a }]", "services.db.volumes.type: npipe"],
    ["volumes: ['$HOST_AGENT_LOGS_PATH:/logs/agent']", "Harbor's log folders"],
    ["env_file: /srv/app.env", "/srv/app.env, from outside its folder"],
    ["build: ../..", "../.., from outside its folder"],
    ["build: { context: ., network: host }", "services.db.build.network"],
    ["deploy: { replicas: 2 }", "services.db.deploy.replicas"],
  ])("with %s is refused by name", (settings, name) => {
    expect(() => taskWith(withDb(settings))).toThrow(name);
    expect(() => taskWith(withDb(settings))).not.toThrow(InputError);
  });

  it.each([
    ["volumes: { v: { driver_opts: { device: /srv } } }", "volumes.v.driver_opts"],
    ["networks: { n: { external: true } }", "networks.n.external"],
    ["networks: { n: { driver: macvlan } }", "networks.n.driver: macvlan"],
    ["include: [more.yaml]", '"include"'],
    ["  main: { volumes: ['../tests:/t'] }", "tests or solution in the agent's sight"],
    ["  main: { volumes: ['..:/t'] }", "tests or solution in the agent's sight"],
  ])("that also has %s is refused by name", (rest, name) => {
    expect(() => taskWith(withDb("", rest))).toThrow(name);
  });

  it("cannot leave the task's folder through a link", () => {
    const folder = writeTask(tempFolder(), withDb("volumes: [./link:/data]"));
    symlinkSync(tempFolder(), join(folder, "environment/link"));
    expect(() => loaded(folder)).toThrow("./link, from outside its folder");
  });

  it.each<[Files, RegExp]>([
    [{ [COMPOSE]: "" }, /has no services/],
    [{ [COMPOSE]: "services:\n\tdb: {}" }, /not valid YAML.*line 2/],
    [{ [COMPOSE]: "services:\n  db:" }, /"db" needs an image or a build/],
    [withDb("depends_on: [mian]"), /service "mian".*Did you mean "main"/],
    [withDb("depends_on: [main]", "  main: { depends_on: [db] }"), /circle: db, main, db/],
    [withDb("volumes: [data:/data]"), /volume "data", which is not defined/],
    [withDb("healthcheck: { interval: 5 }"), /services.db.healthcheck.interval.*1m30s/],
    [withDb('command: "echo \'a"'), /quotes all close/],
    [withDb("user: $WHO"), /--allow-env WHO/],
    [{ ...withDb(""), "task.toml": '[[verifier.collect]]\ncommand = "true"\nservice = "bd"' }, /service "bd"/],
  ])("names the fault in %j", (files, message) => {
    expect(() => taskWith(files)).toThrow(InputError);
    expect(() => taskWith(files)).toThrow(message);
  });

  it("keeps values as written, follows anchors, and puts environment over env_file", () => {
    const yaml =
      "x-base: &base\n  image: pg\n  env_file: db.env\nservices:\n  db:\n    <<: *base\n    environment: { PIN: 0123, TAG: 1.10, ON: true }";
    const service = db({ [COMPOSE]: yaml, "environment/db.env": "\uFEFFPIN=9\r\nNAME='a b'\r\n" });
    expect(service).toMatchObject({
      image: { name: "pg" },
      env: { PIN: "0123", TAG: "1.10", ON: "true", NAME: "a b" },
    });
  });

  it("reads a variable of this machine only if it is allowed", () => {
    vi.stubEnv("TOKEN", "secret");
    onTestFinished(() => void vi.unstubAllEnvs());
    const files = withDb(`environment: [TOKEN, "COPY=\${TOKEN:-none}"]`);
    expect(db(files)?.env).toEqual({ COPY: "none" });
    expect(db(files, ["TOKEN"])?.env).toEqual({ TOKEN: "secret", COPY: "secret" });
    expect(taskWith(files, ["TOKEN"]).hash).toBe(taskWith(files).hash);
  });

  it("may use Harbor's variables, and mount its log folders in main", () => {
    const main = `  main:
    build: { context: $CONTEXT_DIR }
    image: $MAIN_IMAGE_NAME
    command: sh -c "sleep infinity"
    volumes: [$HOST_VERIFIER_LOGS_PATH:$ENV_VERIFIER_LOGS_PATH]
    deploy: { resources: { limits: { cpus: $CPUS, memory: $MEMORY } } }`;
    const task = taskWith({
      ...withDb("", main),
      "environment/Dockerfile": "FROM a",
      "task.toml": offline("cpus = 2\nmemory_mb = 64"),
    });
    expect(task.image?.name).toMatch(/^harness-lab\/task:/);
    const limits = { Memory: 64 * 2 ** 20, CpuQuota: 200_000 };
    expect(task.compose?.services[1]).toMatchObject({ volumes: [], options: { Cmd: undefined, HostConfig: limits } });
  });

  it("changes the task's hash with a setting or a file that it uses, and not with a comment", () => {
    const used = ["db/Dockerfile", "seed/a", "one.conf", "db.env"].map((path) => `environment/${path}`);
    const settings = "build: db, env_file: db.env, volumes: [./seed:/seed, ./one.conf:/one.conf]";
    const hashWith = (files: Files) =>
      taskWith({ ...Object.fromEntries(used.map((path) => [path, "A=1"])), ...withDb(settings), ...files }).hash;
    const edits = [{}, withDb(`${settings}, user: a`), ...used.map((path) => ({ [path]: "A=2" }))];
    expect(new Set(edits.map(hashWith)).size).toBe(edits.length);
    expect(hashWith(withDb(settings, "# note"))).toBe(hashWith({}));
  });

  it("needs Docker", async () => {
    await expect(chooseSandbox([taskWith(withDb(""))], { sandbox: "host", trusted: false })).rejects.toThrow(
      "needs Docker",
    );
  });
});

it.each([
  [`$A/\${A}b $$A 5$`, "1/1b $A 5$"],
  [`\${EMPTY:-x} [\${EMPTY-x}] \${UNSET-x}`, "x [] x"],
  [`\${UNSET:-\${A:+yes}}!\${UNSET+no}`, "yes!"],
])("%s expands to %s", (text, result) => {
  const values: Record<string, string> = { A: "1", EMPTY: "" };
  expect(interpolate(text, (name) => values[name], expect.unreachable, "file")).toBe(result);
});

it("splits a command as a shell would", () => {
  expect(splitWords(`sh -c 'a "b"' "c \\"d\\" \\n" e\\ f ''`)).toEqual(["sh", "-c", 'a "b"', 'c "d" \\n', "e f", ""]);
});
