import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { vi } from "vitest";
import { untilReady } from "../../harness/sandboxes/network-rules.js";
import { TEST_IMAGE } from "../support/services.js";

/** Stands for the internet. The machine's server answers on this port of all its addresses, loopback included. */
export const OUTSIDE = "198.51.100.1";
export const PORT = 7000;
export const RESOLVERS = { loopback: "127.0.0.53", "link-local": "169.254.53.53" };
export const IMAGE_WITHOUT_PERL = "without-perl";

/** The resolvers answer every question for an IPv4 address with OUTSIDE. */
const SERVERS = `import socket, threading
def resolve(udp):
    while True:
        query, client = udp.recvfrom(512)
        end = query.index(0, 12) + 5
        known = query[end - 4:end - 2] == bytes([0, 1])
        answer = bytes.fromhex("c00c00010001000000000004") + socket.inet_aton("${OUTSIDE}") if known else b""
        udp.sendto(query[:2] + bytes([0x81, 0x80, 0, 1, 0, known, 0, 0, 0, 0]) + query[12:end] + answer, client)
for address in ${JSON.stringify(Object.values(RESOLVERS))}:
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind((address, 53))
    threading.Thread(target=resolve, args=[udp]).start()
server = socket.create_server(("0.0.0.0", ${PORT}))
print("ready", flush=True)
while True:
    server.accept()[0].close()`;

/** The device gets the mode that udev gives it on a desktop, so that a user who is not root can be tried. */
const BOOT = `set -e; ip link set lo up
ip address add ${OUTSIDE} dev lo; ip address add ${RESOLVERS["link-local"]} dev lo
mount --bind resolv.conf /etc/resolv.conf
mount -t tmpfs none /dev/net; mknod -m 666 /dev/net/tun c 10 200
python3 -c "$1" & read -r`;

/** Two images of a few of this machine's programs, neither with \`ip\`. The real test image would take long to copy. */
const IMAGES = `set -e; pack() {
  files=$(type -P "$@"); tar -ch $files $(ldd $files | grep -o '/[^ ]*\\.so[^ ]*' | sort -u) 2>/dev/null
}
basics="bash sh cat head mkdir ls sleep df stat getent grep chown $MORE_PROGRAMS"
pack $basics perl | docker import -c 'CMD ["bash"]' -c "EXPOSE 80" - ${TEST_IMAGE}
pack $basics | docker import -c 'CMD ["bash"]' -c "EXPOSE 80" - ${IMAGE_WITHOUT_PERL}`;

export interface Machine {
  /** Put before a command, these words run it on the machine. */
  enter: string[];
  run(script: string): Promise<string>;
  useResolver(address: string): void;
  /** Starts an engine with Docker's usual bridge and NAT, and returns its address. Its images also get `programs`. */
  startDocker(programs?: string): Promise<string>;
  stop(): Promise<void>;
}

/** Namespaces that stand in for a user's machine. They have no link to any other network, so no packet can leave. */
export async function startMachine(): Promise<Machine> {
  // A socket's path must be short.
  const folder = mkdtempSync("/tmp/hl-machine-");
  const useResolver = (address: string): void => writeFileSync(join(folder, "resolv.conf"), `nameserver ${address}\n`);
  useResolver(RESOLVERS.loopback);
  const host = `unix://${folder}/docker.sock`;
  const env = { ...process.env, PATH: `/usr/bin:/usr/sbin:${process.env.PATH}`, DOCKER_HOST: host };
  const namespaces = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];
  const init = spawn("unshare", [...namespaces, "bash", "-c", BOOT, "bash", SERVERS], { cwd: folder, env });
  const ended = once(init, "close");
  await untilReady("The test's machine", init.stdout, init.stderr);
  const places = `/proc/${init.pid}/ns`;
  const options = [`--net=${places}/net`, `--mount=${places}/mnt`, `--pid=${places}/pid_for_children`];
  const run = async (script: string): Promise<string> =>
    (await promisify(execFile)("nsenter", [...options, "bash", "-c", script], { env })).stdout;
  return {
    enter: ["nsenter", ...options],
    run,
    useResolver,
    async startDocker(programs = "") {
      const folders = `--data-root ${folder}/data --exec-root ${folder}/exec --pidfile ${folder}/pid`;
      // Hiding /run keeps this engine from the sockets of any other.
      await run(`mount -t tmpfs none /run; [ -e /etc/resolv.conf ] || install -D ${folder}/resolv.conf "$(readlink -m /etc/resolv.conf)"
        echo {} >${folder}/daemon.json
        dockerd --host ${host} --config-file ${folder}/daemon.json --mtu 1400 ${folders} &>${folder}/log &`);
      await vi.waitFor(() => run(`docker version || { cat ${folder}/log >&2; false; }`), {
        timeout: 90_000,
        interval: 500,
      });
      await run(`MORE_PROGRAMS="${programs}"; ${IMAGES}`);
      return host;
    },
    async stop() {
      init.stdin.end();
      await ended;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
