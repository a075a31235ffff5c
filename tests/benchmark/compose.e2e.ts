import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createNetwork, removeResources } from "../../harness/sandboxes/compose/resources.js";
import { OWNER_LABEL } from "../../harness/sandboxes/docker/container.js";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { ownerTag } from "../../harness/sandboxes/owner.js";
import { startCli } from "../support/cli.js";
import type { Files } from "../support/files.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { graderOf, offline, problemOf, removingImages, sandboxProviderOf, taskWith, trial } from "./trials.js";

const composed = (yaml: string, files: Files = {}) =>
  removingImages(taskWith({ "environment/docker-compose.yaml": yaml.replaceAll("IMAGE", TEST_IMAGE), ...files }));

const IDLE =
  "services:\n  side: { image: IMAGE, command: sleep infinity, networks: [default], volumes: [data:/data] }\nvolumes:\n  data:";

/** How many containers, networks and volumes an owner has. */
async function belongings(owner = ownerTag()) {
  const docker = await connectDocker();
  const filters = { label: [`${OWNER_LABEL}=${owner}`] };
  const containers = await docker.listContainers({ all: true, filters });
  const { Volumes } = await docker.listVolumes({ filters });
  return [containers.length, (await docker.listNetworks({ filters })).length, Volumes?.length ?? 0];
}

describe("compose services", () => {
  needs("docker");

  it("start in order, answer to their names, and share copies of the task's files", async () => {
    const yaml = `services:
  main:
    working_dir: /work
    environment: [ROLE=agent]
    depends_on: { web: { condition: service_healthy } }
    volumes: [./notes:/notes, ./fixed:/fixed:ro, ./one.conf:/etc/deep/one.conf]
  seed:
    image: IMAGE
    entrypoint: [sh, -c]
    command: ['sleep 0.2; echo $$WORD > /site/word; echo seeded >> /notes/log']
    environment: { WORD: hello }
    volumes: [site:/site, ./notes:/notes]
  web:
    build: { context: web, dockerfile: Webfile, args: { PORT: 8000 } }
    user: nobody
    working_dir: /site
    ports: ["8000:8000"]
    networks: { default: { aliases: [site.test] } }
    volumes: [site:/site:ro]
    depends_on: { seed: { condition: service_completed_successfully } }
    healthcheck: { test: "bash -c ': </dev/tcp/localhost/8000'", interval: 100ms, retries: 200 }
volumes:
  site:`;
    const get = (host: string) =>
      `exec 3<>/dev/tcp/${host}/8000; printf 'GET /word HTTP/1.0\\r\\n\\r\\n' >&3; tail -1 <&3`;
    const task = composed(yaml, {
      "environment/web/Webfile": `FROM ${TEST_IMAGE}\nARG PORT\nENV PORT=$PORT RUN=${randomUUID()}\nCMD python3 -m http.server $PORT`,
      "environment/notes/log": "start\n",
      "environment/fixed/a": "fixed\n",
      "environment/one.conf": "conf\n",
      ...graderOf(`[ "$(${get("site.test")})" = "$(<answer.txt)" ]`),
    });
    const look =
      "echo $ROLE $PWD $(cat /notes/log /fixed/a /etc/deep/one.conf); touch /fixed/b 2>/dev/null || echo read-only";
    const outcome = await trial("docker", task, [look, `${get("web")} > answer.txt`]);
    expect(outcome).toMatchObject({ reward: 1, error: null });
    expect(outcome.shown[0]).toContain("agent /work start seeded fixed conf\nread-only");
    expect(readFileSync(join(task.directory, "environment/notes/log"), "utf8")).toBe("start\n");
    expect(await belongings()).toEqual([0, 0, 0]);
  });

  it("with no network and no networking of their own share a loopback interface, as in Harbor", async () => {
    const check = `{ test: "bash -c ': </dev/tcp/127.0.0.1/8000'", interval: 100ms, retries: 200 }`;
    const task = composed(
      `services:\n  web: { image: IMAGE, command: python3 -m http.server -b 127.0.0.1, healthcheck: ${check} }`,
    );
    const { shown } = await trial("docker", task, [
      ": </dev/tcp/web/8000 && cat /sys/class/net/*/operstate | grep -c up",
    ]);
    expect(shown).toEqual([expect.stringMatching(/^0\n/)]);
    expect(await belongings()).toEqual([0, 0, 0]);
  });

  it("run main's own command, and pass check-tasks", async () => {
    const main =
      "{ command: sh -c 'echo 42 >/tmp/made; sleep 999', user: nobody, working_dir: /tmp, healthcheck: { test: test -s /tmp/made, interval: 50ms } }";
    const files = { "solution/solve.sh": '[ "$(id -un)" = nobody ] && cp /tmp/made answer.txt' };
    expect(await problemOf("docker", composed(`services:\n  main: ${main}`, files))).toBeNull();
  });

  it("give each trial its own volumes and a network with no way to the host or beyond", async () => {
    const docker = await connectDocker();
    const task = composed(IDLE.replace("\nvolumes", "\n  main: { volumes: [data:/data] }\nvolumes"));
    const sandboxProvider = await sandboxProviderOf("docker", task);
    const look = "ls /data; touch /data/mine; getent hosts side";
    const [first = "", second = ""] = await sandboxProvider
      .use(task, async (one) => {
        const seen = [
          (await one.exec(look)).stdout,
          await sandboxProvider.use(task, async (two) => (await two.exec(look)).stdout),
        ];
        const networks = await docker.listNetworks({ filters: { label: [`${OWNER_LABEL}=${ownerTag()}`] } });
        expect(new Set(networks.map(({ Internal }) => Internal))).toEqual(new Set([true]));
        const hostAddresses = Object.values(networkInterfaces()).flatMap((all) => all?.map(({ address }) => address));
        const gateways = networks.map(({ IPAM }) =>
          IPAM?.Config?.[0]?.Subnet?.replace(/(\d+)\/26$/, (_, last) => `${+last + 1}`),
        );
        expect(gateways.filter((address) => hostAddresses.includes(address))).toEqual([]);
        return seen;
      })
      .finally(sandboxProvider.close);
    expect([first, second]).toEqual(Array(2).fill(expect.stringMatching(/^10\.213\.\S+ +side\n$/)));
    expect(first).not.toBe(second);
  });

  it("join the network that is named only if the task has the network", async () => {
    const docker = await connectDocker();
    const outside = await createNetwork(docker, true);
    onTestFinished(() => removeResources(docker, [outside], []));
    const members = async (toml: string) => {
      const task = composed(IDLE, { "task.toml": toml });
      const sandboxProvider = await sandboxProviderOf("docker", task, outside);
      return sandboxProvider
        .use(task, async () => Object.keys((await docker.getNetwork(outside).inspect()).Containers).length)
        .finally(sandboxProvider.close);
    };
    expect([await members(offline()), await members("")]).toEqual([0, 2]);
  });

  it("have room for more networks than Docker's own pool", async () => {
    const docker = await connectDocker();
    const made: string[] = [];
    onTestFinished(() => removeResources(docker, made, []));
    await Promise.all(Array.from({ length: 36 }, async () => made.push(await createNetwork(docker, true))));
    expect(await belongings()).toEqual([0, 36, 0]);
  });

  it.each([
    ["command: sh -c 'echo no disk; exit 3'", "service_completed_successfully", /"side" exited with 3.*no disk/],
    [
      "command: sleep 999, healthcheck: { test: echo ill; false, interval: 50ms, retries: 1 }",
      "service_healthy",
      /"side" is unhealthy.*ill/,
    ],
    ["command: sleep 999", "service_completed_successfully", /"side" was not ready within build_timeout_sec/],
  ])("with %s leave the trial ungraded, and nothing behind", async (side, condition, error) => {
    const yaml = `services:\n  side: { image: IMAGE, ${side} }\n  main: { depends_on: { side: { condition: ${condition} } } }`;
    const task = composed(yaml, {
      "task.toml": offline(error.source.includes("build_timeout") ? "build_timeout_sec = 0.1" : ""),
    });
    expect(await trial("docker", task, [])).toMatchObject({
      reward: null,
      fault: "sandbox",
      error: expect.stringMatching(error),
    });
    expect(await belongings()).toEqual([0, 0, 0]);
  });

  it("count toward the image hash", async () => {
    const built = composed("services:\n  side: { build: . }\n  main: { image: IMAGE }", {
      "task.toml": offline(`docker_image = "${TEST_IMAGE}"`),
      "environment/Dockerfile": `FROM ${TEST_IMAGE}\nENV A=${randomUUID()}`,
    });
    const sandboxProvider = await sandboxProviderOf("docker", built);
    expect(await sandboxProvider.imageOf(built)).not.toBe(await sandboxProvider.imageOf(composed(IDLE)));
  });

  it("of a run that was killed are removed by the next", async () => {
    const task = composed(IDLE, { "solution/solve.sh": "sleep 999" });
    const child = startCli(
      ["check-tasks", "--tasks", ".", "--sandbox", "docker", "--image", TEST_IMAGE],
      task.directory,
    );
    onTestFinished(() => void child.kill("SIGKILL"));
    const owner = ownerTag().replace(/\d+$/, String(child.pid));
    await vi.waitFor(async () => expect(await belongings(owner)).toEqual([2, 1, 1]), {
      timeout: 60_000,
      interval: 100,
    });
    child.kill("SIGKILL");
    await child.ended;
    // The engine may still be starting a container when the first sweep comes.
    await vi.waitFor(async () => {
      await sandboxProviderOf("docker", task);
      expect(await belongings(owner)).toEqual([0, 0, 0]);
    }, 60_000);
  });
});
