import { u16, u32 } from "../network-rules.js";
import type { NetworkPolicy } from "./policy.js";

/** The proxy's port on the sandbox's loopback. It is above those that the kernel hands out. */
export const PROXY_PORT = 61053;
/** The mark on the proxy's own packets. Setting one takes a capability that the sandbox lacks. */
export const PROXY_MARK = 0x686c;

// These names and numbers are from Linux's netlink.h, nfnetlink.h, netfilter.h and nf_tables.h.
const NLM_F_REQUEST = 0x1;
const NLM_F_ACK = 0x4;
const NLM_F_CREATE_APPEND = 0xc00;
const NLA_F_NESTED = 0x8000;
const NFNL_MSG_BATCH_BEGIN = 16;
const NFNL_MSG_BATCH_END = 17;
const NFNL_SUBSYS_NFTABLES = 10;
const NFT_MSG = { NEWTABLE: 0, DELTABLE: 2, NEWCHAIN: 3, NEWRULE: 6 };
const NFT_META = { MARK: 3, OIF: 5, NFPROTO: 15, L4PROTO: 16 };
const NFT_PAYLOAD = { NETWORK_HEADER: 1, TRANSPORT_HEADER: 2 };
const NFT_REG_1 = 1;
const NFT_CMP_EQ = 0;
const NFT_REJECT_TCP_RST = 1;
const NFT_REJECT_ICMPX_UNREACH = 2;
const NFT_REJECT_ICMPX_ADMIN_PROHIBITED = 3;
const NFPROTO_INET = 1;
const NFPROTO_IPV4 = 2;
const NF_INET_LOCAL_OUT = 3;
const NF_IP_PRI = { nat: -100, filter: 0 };
const NF_ACCEPT = 1;
const IPPROTO_TCP = 6;
const IPPROTO_UDP = 17;
const LOOPBACK_IFINDEX = 1;

type Bytes = number[];
/** Netlink attributes, by their type's number. */
type Attributes = { [type: number]: Bytes | Attributes };

const be16 = (value: number): Bytes => u16(value).reverse();
const be32 = (value: number): Bytes => u32(value).reverse();
const text = (value: string): Bytes => [...Buffer.from(value), 0];

function encode(attributes: Attributes): Bytes {
  return Object.entries(attributes).flatMap(([type, value]) => {
    const [bytes, flag] = Array.isArray(value) ? [value, 0] : [encode(value), NLA_F_NESTED];
    const padding = Array<number>(-bytes.length & 3).fill(0);
    return [...u16(4 + bytes.length), ...u16(Number(type) | flag), ...bytes, ...padding];
  });
}

/** One step of a rule. A rule is its steps, one after another. */
const step = (name: string, data: Attributes): Bytes => encode({ 1: { 1: text(name), 2: data } });
const equals = (value: Bytes): Bytes => step("cmp", { 1: be32(NFT_REG_1), 2: be32(NFT_CMP_EQ), 3: { 1: value } });

function metaIs(key: number, value: Bytes): Bytes {
  return [...step("meta", { 1: be32(NFT_REG_1), 2: be32(key) }), ...equals(value)];
}

function headerHas(header: number, offset: number, value: Bytes): Bytes {
  const load = step("payload", { 1: be32(NFT_REG_1), 2: be32(header), 3: be32(offset), 4: be32(value.length) });
  return [...load, ...equals(value)];
}

function toAddress(address: Bytes): Bytes {
  return [...metaIs(NFT_META.NFPROTO, [NFPROTO_IPV4]), ...headerHas(NFT_PAYLOAD.NETWORK_HEADER, 16, address)];
}

const TCP = metaIs(NFT_META.L4PROTO, [IPPROTO_TCP]);
const DNS = [...metaIs(NFT_META.L4PROTO, [IPPROTO_UDP]), ...headerHas(NFT_PAYLOAD.TRANSPORT_HEADER, 2, be16(53))];
const FROM_PROXY = metaIs(NFT_META.MARK, u32(PROXY_MARK));
const ON_LOOPBACK = metaIs(NFT_META.OIF, u32(LOOPBACK_IFINDEX));
/** A packet that was redirected keeps its first interface until it has passed every chain. */
const REDIRECTED = toAddress([127, 0, 0, 1]);
const TO_DOCKER_RESOLVER = toAddress([127, 0, 0, 11]);

const ACCEPT = step("immediate", { 1: be32(0), 2: { 2: { 1: be32(NF_ACCEPT) } } });
const RESET = step("reject", { 1: be32(NFT_REJECT_TCP_RST) });
const REJECT = step("reject", { 1: be32(NFT_REJECT_ICMPX_UNREACH), 2: [NFT_REJECT_ICMPX_ADMIN_PROHIBITED] });
const TO_PROXY = [
  ...step("immediate", { 1: be32(NFT_REG_1), 2: { 1: be16(PROXY_PORT) } }),
  ...step("redir", { 1: be32(NFT_REG_1) }),
];

type Chains = Partial<Record<keyof typeof NF_IP_PRI, Bytes[][]>>;

/** The rules for packets that leave the sandbox. Each filter also cuts the connections that an earlier phase made. */
const CHAINS: Record<NetworkPolicy["mode"], Chains> = {
  public: {},
  "no-network": {
    // Docker's resolver is on loopback, and can pass a question on from outside the sandbox.
    filter: [[TO_DOCKER_RESOLVER, REJECT], [ON_LOOPBACK, ACCEPT], [TCP, RESET], [REJECT]],
  },
  allowlist: {
    nat: [
      [FROM_PROXY, ACCEPT],
      [ON_LOOPBACK, ACCEPT],
      [TCP, TO_PROXY],
    ],
    // Docker's resolver asks its own servers from inside the sandbox, and the engine does not say which they are.
    filter: [[FROM_PROXY, ACCEPT], [ON_LOOPBACK, ACCEPT], [REDIRECTED, ACCEPT], [DNS, ACCEPT], [TCP, RESET], [REJECT]],
  },
};

function message(type: number, flags: number, body: Bytes): Bytes {
  return [...u32(16 + body.length), ...u16(type), ...u16(NLM_F_REQUEST | flags), ...u32(0), ...u32(0), ...body];
}

/**
 * The netlink batch that `nft --file` would send on a little-endian machine, in hex. It replaces our table all at once,
 * and the kernel's first reply is an error or the acknowledgement of the last request.
 */
export function firewallFor(mode: NetworkPolicy["mode"]): string {
  const table = text("harness_lab");
  // Adding the table first lets it be deleted whether or not it was there.
  const requests: [type: number, attributes: Attributes][] = [
    [NFT_MSG.NEWTABLE, { 1: table }],
    [NFT_MSG.DELTABLE, { 1: table }],
    [NFT_MSG.NEWTABLE, { 1: table }],
  ];
  for (const kind of ["nat", "filter"] as const) {
    const rules = CHAINS[mode][kind];
    if (!rules) continue;
    const hook = { 1: be32(NF_INET_LOCAL_OUT), 2: be32(NF_IP_PRI[kind]) };
    requests.push([NFT_MSG.NEWCHAIN, { 1: table, 3: text(kind), 4: hook, 7: text(kind) }]);
    for (const rule of rules) requests.push([NFT_MSG.NEWRULE, { 1: table, 2: text(kind), 4: rule.flat() }]);
  }
  const messages = requests.flatMap(([type, attributes], index) => {
    const flags =
      (type === NFT_MSG.DELTABLE ? 0 : NLM_F_CREATE_APPEND) | (index === requests.length - 1 ? NLM_F_ACK : 0);
    return message((NFNL_SUBSYS_NFTABLES << 8) | type, flags, [NFPROTO_INET, 0, 0, 0, ...encode(attributes)]);
  });
  const boundary = (type: number): Bytes => message(type, 0, [0, 0, ...be16(NFNL_SUBSYS_NFTABLES)]);
  return Buffer.from([...boundary(NFNL_MSG_BATCH_BEGIN), ...messages, ...boundary(NFNL_MSG_BATCH_END)]).toString("hex");
}
