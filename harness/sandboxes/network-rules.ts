import type { Readable } from "node:stream";

/** The block from which each trial's networks are taken. */
export const TRIAL_NETWORKS = "10.213.0.0/16";

/** Where clouds hand out credentials. */
const METADATA_NETWORKS = [
  "169.254.0.0/16", // Link-local, which most clouds use
  "fe80::/10", // Link-local
  "100.100.100.200/32", // Alibaba Cloud
  "168.63.129.16/32", // Azure's WireServer
  "192.0.0.192/32", // Oracle Cloud Classic
  "fd00:ec2::/32", // AWS
  "fd20:ce::254/128", // Google Cloud
  "fd00:c1::a9fe:a9fe/128", // Oracle Cloud
  "fd00:a9fe:a9fe::1/128", // Akamai
  "fd00:42::42/128", // Scaleway
];

/** Docker Desktop's usual address for host.docker.internal, which leads to the host's loopback. */
const DESKTOP_HOST = "192.168.65.254/32";

/** A routing rule, as `ip rule` shows them. The first that matches decides. */
interface Rule {
  to: string;
  /** `on-link` allows an address only if it is on a network that the sandbox has joined. */
  action: "allow" | "on-link" | "prohibit";
  port?: number;
}

const RULES: Rule[] = [
  // The kernel finds the sandbox's own loopback before it reads these, so this stops only packets bound for the host's.
  { to: "127.0.0.0/8", action: "prohibit" },
  // A cloud's resolver often shares its address with the metadata service, and a remote engine's is not known here.
  { to: "0.0.0.0/0", action: "allow", port: 53 },
  { to: "::/0", action: "allow", port: 53 },
  { to: TRIAL_NETWORKS, action: "on-link" },
  ...[TRIAL_NETWORKS, DESKTOP_HOST, ...METADATA_NETWORKS].map((to): Rule => ({ to, action: "prohibit" })),
];

// These names and numbers are from Linux's socket.h, netlink.h, rtnetlink.h and fib_rules.h.
const AF_INET = 2;
const AF_INET6 = 10;
const RTM_NEWRULE = 32;
const NLM_F_REQUEST_ACK_CREATE = 0x405;
const RT_TABLE_MAIN = 254;
const FR_ACT_TO_TBL = 1;
const FR_ACT_PROHIBIT = 8;
const FRA_DST = 1;
const FRA_PRIORITY = 6;
const FRA_SUPPRESS_PREFIXLEN = 14;
const FRA_DPORT_RANGE = 24;

export const u16 = (value: number): number[] => [value & 0xff, value >> 8];
export const u32 = (value: number): number[] => [...u16(value & 0xffff), ...u16(value >>> 16)];
const attribute = (type: number, value: number[]): number[] => [...u16(4 + value.length), ...u16(type), ...value];

function addressBytes(address: string): number[] {
  if (!address.includes(":")) return address.split(".").map(Number);
  const [head = [], tail = []] = address.split("::").map((half) => (half ? half.split(":") : []));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
  return groups.flatMap((group) => u16(Number.parseInt(group, 16)).reverse());
}

/** The netlink request that `ip rule add` would send on a little-endian machine, in hex. */
function requestFor({ to, action, port }: Rule, priority: number): string {
  const [address = "", prefixLength] = to.split("/");
  const family = address.includes(":") ? AF_INET6 : AF_INET;
  const table = action === "prohibit" ? 0 : RT_TABLE_MAIN;
  const body = [
    ...[family, Number(prefixLength), 0, 0, table, 0, 0, table ? FR_ACT_TO_TBL : FR_ACT_PROHIBIT, ...u32(0)],
    ...attribute(FRA_PRIORITY, u32(priority)),
    ...attribute(FRA_DST, addressBytes(address)),
    ...(port ? attribute(FRA_DPORT_RANGE, [...u16(port), ...u16(port)]) : []),
    ...(action === "on-link" ? attribute(FRA_SUPPRESS_PREFIXLEN, u32(0)) : []),
  ];
  const header = [
    ...u32(16 + body.length),
    ...u16(RTM_NEWRULE),
    ...u16(NLM_F_REQUEST_ACK_CREATE),
    ...u32(0),
    ...u32(0),
  ];
  return Buffer.from([...header, ...body]).toString("hex");
}

/**
 * Few images have `ip`, while every Debian and Ubuntu has Perl. It loads no module, as slim images have few.
 * Before 4.17 the kernel would ignore a rule's port, and the rule for name resolution would allow everything.
 */
const SEND_REQUESTS = String.raw`
open(my $release, "<", "/proc/sys/kernel/osrelease") or die "Cannot read the kernel's version: $!\n";
my ($major, $minor) = <$release> =~ /(\d+)\.(\d+)/;
$major * 1000 + $minor >= 4017 or die "The routing rules need Linux 4.17 or later.\n";
socket(my $netlink, 16, 3, 0) or die "Cannot open a netlink socket: $!\n";
for my $request (map { pack "H*", $_ } @ARGV) {
  next if unpack("x16 C", $request) == ${AF_INET6} && !-e "/proc/net/if_inet6";
  my $reply;
  syswrite($netlink, $request) && sysread($netlink, $reply, 4096) or die "Cannot send a routing rule: $!\n";
  $! = -unpack("x16 l", $reply) and die "The kernel refused a routing rule: $!\n";
}`;

const WAIT = 'syswrite(STDOUT, "1"); 1 while <STDIN>;';

/**
 * A command that sets the rules in its network namespace and then runs `program`, which prints a byte and holds the
 * namespace until its stdin closes. It needs CAP_NET_ADMIN. A sandbox that joins the namespace must have neither that nor
 * CAP_NET_RAW.
 */
export function holderCommand(program = WAIT, withRules = true): string[] {
  const requests = withRules ? RULES.map((rule, index) => requestFor(rule, 100 + index)) : [];
  return ["perl", "-e", SEND_REQUESTS, "-e", program, ...requests];
}

const READY_TIMEOUT_MS = 60_000;

/** Waits for the byte by which a program says that it is ready. If it ends first, this throws the last of its stderr. */
export function untilReady(name: string, stdout: Readable, stderr: Readable): Promise<void> {
  let stderrTail = "";
  stderr.on("data", (chunk: Buffer) => {
    stderrTail = (stderrTail + chunk).slice(-300);
  });
  return new Promise((resolve, reject) => {
    const fail = (): void => reject(new Error(`${name} failed: ${stderrTail.trim() || "it gave no reason."}`));
    const deadline = setTimeout(fail, READY_TIMEOUT_MS);
    stdout.once("data", () => {
      clearTimeout(deadline);
      resolve();
    });
    stdout.once("close", () => {
      clearTimeout(deadline);
      // Its error message arrives on stderr, which can be a moment behind stdout.
      setTimeout(fail, 20);
    });
  });
}
