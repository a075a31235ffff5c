import type Docker from "dockerode";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { openSandboxProvider } from "../../benchmark/trial/sandbox-provider.js";
import type { DockerSandbox } from "../../harness/sandboxes/docker/docker.js";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import { taskWith } from "../benchmark/trials.js";
import { startController } from "../harness/sandboxes/controller.js";
import { ownSandbox } from "../harness/sandboxes/sandboxes.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { IMAGE_WITHOUT_PERL, type Machine, OUTSIDE, PORT, RESOLVERS, startMachine } from "./machine.js";

// Traffic goes only to the servers of a machine that this file makes. Metadata addresses are only looked up in routes.
const METADATA = [
  ...["169.254.169.254", "169.254.170.2", "100.100.100.200", "168.63.129.16", "192.0.0.192"],
  ...["fe80::a9fe:a9fe", "fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254"],
  "192.168.65.254", // Docker Desktop's way to the host
];
/** Prints each address that a rule prohibits. OUTSIDE is the control. */
const PROHIBITED = `for to in ${METADATA.join(" ")} ${OUTSIDE}; do
  /sbin/ip route get $to 2>&1 | grep -q "Permission denied" && echo $to; done; true`;
const ALL_METADATA = `${METADATA.join("\n")}\n`;

/** Prints each host whose server accepts a connection. */
const reached = (...hosts: string[]): string =>
  `for to in ${hosts.join(" ")}; do (: </dev/tcp/$to/${PORT}) 2>/dev/null && echo $to; done; true`;
const LISTEN = `perl -e 'socket(S, 2, 1, 0); bind(S, pack("S n x12", 2, ${PORT})); listen(S, 99); fork or sleep' &>/dev/null`;
const NET_ADMIN_AND_RAW = 0b11n << 12n;
const CAPABILITIES = "grep CapBnd /proc/self/status";
const networkPowers = (line: string): bigint => BigInt(`0x${line.split(/\s+/)[1]}`) & NET_ADMIN_AND_RAW;

describe.skipIf(process.platform !== "linux" || process.getuid?.() !== 0)("given the network", () => {
  let machine: Machine;
  beforeAll(async () => {
    machine = await startMachine();
  });
  afterAll(() => machine?.stop());

  describe("a bubblewrap sandbox", () => {
    needs("slirp4netns");
    const start = async (command: string, network: true | string = true, uid?: number) => {
      const controller = await startController("bubblewrap", { network }, command, uid, machine.enter);
      onTestFinished(async () => {
        controller.child.stdin.end();
        await controller.exited;
      });
      return controller;
    };
    const out = async (...how: Parameters<typeof start>): Promise<string> => (await start(...how)).result.stdout;

    it.each([0, 65534])("has a way out, and none to your loopback, as user %i", async (uid) => {
      const gatewayAndResolver = ["10.213.0.2", "10.213.0.3"];
      const command = `id -u; ${reached(OUTSIDE, "127.0.0.1", ...gatewayAndResolver)}`;
      expect(await out(command, true, uid)).toBe(`${uid}\n${OUTSIDE}\n`);
    });

    it("does not reach a sibling's server, and can use the same port", async () => {
      const serve = `${reached("127.0.0.1", "10.213.0.100")}; ${LISTEN}; echo then; ${reached("127.0.0.1")}`;
      expect([await out(serve), await out(serve)]).toEqual(Array(2).fill("then\n127.0.0.1\n"));
    });

    it("has no route to a metadata service, and cannot remove the rules", async () => {
      expect(await out(`/sbin/ip rule flush; /sbin/ip -6 rule flush; ${PROHIBITED}`)).toBe(ALL_METADATA);
    });

    it("shares your network if you name it", async () => {
      expect(await out(`${PROHIBITED}; ${reached("127.0.0.1")}`, "host")).toBe("127.0.0.1\n");
    });

    it.each(Object.entries(RESOLVERS))("resolves names with a %s resolver", async (_, address) => {
      machine.useResolver(address);
      expect(await out(reached("example.test"))).toBe("example.test\n");
    });

    it("leaves no process when it is closed, or when its controller is killed", async () => {
      const left = (): Promise<string> => machine.run("ps -e -o comm= | grep -xE 'slirp4netns|perl|bwrap' | sort -u");
      for (const end of ["close", "kill"]) {
        const { child } = await start("true");
        expect(await left()).toBe("bwrap\nperl\nslirp4netns\n");
        if (end === "close") child.stdin.end();
        else await machine.run("kill -KILL $(ps -o ppid= -C slirp4netns)");
        await expect.poll(left, { timeout: 20_000 }).toBe("");
      }
    });
  });

  describe("a container", () => {
    needs("docker");
    let docker: Docker;
    beforeAll(async () => {
      machine.useResolver(RESOLVERS["link-local"]);
      vi.stubEnv("DOCKER_HOST", await machine.startDocker());
      docker = await connectDocker();
    });
    afterAll(() => void vi.unstubAllEnvs());

    const out = async (sandbox: Sandbox, command: string): Promise<string> => (await sandbox.exec(command)).stdout;
    const addressOf = async (sandbox: Sandbox): Promise<string> =>
      (await out(sandbox, "getent ahostsv4 sandbox")).split(" ")[0];
    const belongings = (): Promise<string> => machine.run("docker ps -aq; docker network ls -qf type=custom");

    async function prohibitedIn(sandbox: Sandbox, service = "main"): Promise<string> {
      const { State } = await (sandbox as DockerSandbox).containers.get(service).inspect();
      return machine.run(`nsenter --target ${State.Pid} --net bash -c '${PROHIBITED}'`);
    }

    it.each([TEST_IMAGE, IMAGE_WITHOUT_PERL])(
      "of %s has a way out, and no route to a metadata service",
      async (image) => {
        const sandbox = await ownSandbox("docker", { network: true, image });
        expect(await prohibitedIn(sandbox)).toBe(ALL_METADATA);
        expect(networkPowers(await out(sandbox, CAPABILITIES))).toBe(0n);
        expect(await out(sandbox, reached(OUTSIDE, "example.test", "127.0.0.1"))).toBe(`${OUTSIDE}\nexample.test\n`);
        expect(await out(sandbox, "cat /sys/class/net/eth0/mtu")).toBe("1400\n");
        await sandbox.close();
        expect(await belongings()).toBe("");
      },
    );

    it.each([true, "bridge"])("reaches another trial only on a network that you name: %s", async (network) => {
      const [one, two] = await Promise.all([ownSandbox("docker", { network }), ownSandbox("docker", { network })]);
      await one.exec(LISTEN);
      const address = await addressOf(one);
      expect(await out(one, reached(address))).toBe(`${address}\n`);
      expect(await out(two, reached(address))).toBe(network === true ? "" : `${address}\n`);
      expect(await prohibitedIn(two)).toBe(network === true ? ALL_METADATA : "");
    });

    it("of a compose service has the same rules, also after a restart, and finds the others", async () => {
      const side = {
        image: TEST_IMAGE,
        command: ["bash", "-c", `${LISTEN}; sleep 999`],
        networks: ["default", "back"],
      };
      const services = { side, inner: { ...side, networks: ["back"] }, main: { networks: ["default", "back"] } };
      const compose = { services, networks: { back: { internal: true } } };
      const task = taskWith({ "task.toml": "", "environment/docker-compose.yaml": compose });
      const { signal } = new AbortController();
      const options = { image: TEST_IMAGE, hidden: [], signal, onProgress() {}, onWarning() {} };
      const sandboxProvider = await openSandboxProvider({ kind: "docker", why: "" }, [task], options);
      await sandboxProvider
        .use(task, async (sandbox) => {
          const service = (sandbox as DockerSandbox).containers.get("side");
          await service.restart({ t: 0 });
          expect([await prohibitedIn(sandbox), await prohibitedIn(sandbox, "side")]).toEqual([
            ALL_METADATA,
            ALL_METADATA,
          ]);
          expect(networkPowers(await out(sandbox, CAPABILITIES))).toBe(0n);
          expect(networkPowers(await machine.run(`docker exec ${service.id} ${CAPABILITIES}`))).toBe(0n);
          await expect
            .poll(() => out(sandbox, reached("side", "inner", "example.test")), { timeout: 20_000 })
            .toBe("side\ninner\nexample.test\n");
        })
        .finally(sandboxProvider.close);
      expect(await belongings()).toBe("");
    });

    it("ends with a killed controller, whose network the next run removes", async () => {
      const { child } = await startController("docker", { network: true, image: TEST_IMAGE }, "true");
      expect(await docker.listContainers()).toHaveLength(2);
      child.kill("SIGKILL");
      await expect.poll(() => docker.listContainers({ all: true }), { timeout: 30_000 }).toEqual([]);
      const { signal } = new AbortController();
      await openSandboxProvider({ kind: "docker", why: "" }, [], {
        hidden: [],
        signal,
        onProgress() {},
        onWarning() {},
      });
      expect(await belongings()).toBe("");
    });
  });
});
