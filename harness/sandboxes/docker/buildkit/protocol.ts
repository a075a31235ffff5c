import { fromJSON, type MethodDefinition, type ServiceDefinition } from "@grpc/proto-loader";

/** The fields that we use of BuildKit's messages, each with its type and number. */
const MESSAGES: Record<string, Record<string, [type: string, id: number, rule?: "repeated"]>> = {
  Empty: {},
  Health: { status: ["int32", 1] },
  Registry: { host: ["string", 1] },
  Login: { username: ["string", 1], secret: ["string", 2] },
  Trace: { steps: ["Step", 1, "repeated"], logs: ["Log", 3, "repeated"] },
  Step: { name: ["string", 3], started: ["Empty", 5], completed: ["Empty", 6] },
  Log: { text: ["bytes", 4] },
  Packet: { type: ["int32", 1], stat: ["Stat", 2], id: ["uint32", 3], data: ["bytes", 4] },
  Stat: { path: ["string", 1], mode: ["uint32", 2], size: ["int64", 5], modTime: ["int64", 6], link: ["string", 7] },
};

function messageOf(fields: (typeof MESSAGES)[string]) {
  return {
    fields: Object.fromEntries(Object.entries(fields).map(([name, [type, id, rule]]) => [name, { type, id, rule }])),
  };
}

function methodOf(
  path: string,
  requestType: string,
  responseType: string,
  streams = false,
): MethodDefinition<object, object> {
  const call = { requestType, responseType, requestStream: streams, responseStream: streams, comment: "" };
  const messages = Object.fromEntries(Object.entries(MESSAGES).map(([name, fields]) => [name, messageOf(fields)]));
  const { Service } = fromJSON({ nested: { ...messages, Service: { methods: { call } } } }, { defaults: true });
  return { ...(Service as ServiceDefinition).call, path } as MethodDefinition<object, object>;
}

/** What BuildKit calls on its client during a build. */
export const METHODS = {
  health: methodOf("/grpc.health.v1.Health/Check", "Empty", "Health"),
  credentials: methodOf("/moby.filesync.v1.Auth/Credentials", "Registry", "Login"),
  files: methodOf("/moby.filesync.v1.FileSync/DiffCopy", "Packet", "Packet", true),
};

interface Trace {
  steps: { name: string; started: object | null; completed: object | null }[];
  logs: { text: Buffer }[];
}

const STATUS = methodOf("/moby.buildkit.v1.Control/Status", "Empty", "Trace");

/** The steps that a progress report starts, and the lines that steps printed. dockerode's decoder garbles the latter. */
export function readTrace(bytes: Buffer): string[] {
  const { steps, logs } = STATUS.responseDeserialize(bytes) as Trace;
  const begun = steps.filter(({ name, started, completed }) => started && !completed && !name.startsWith("[internal]"));
  return [...begun.map(({ name }) => name), ...logs.flatMap(({ text }) => text.toString().split("\n"))];
}
