import { type Heartbeat, type Refusal, SILENCE_MS } from "../protocol.js";
import type { WorkerRecord } from "../registry.js";

/** After this a worker is asked again, since an endpoint, a registry or its disk may have recovered. */
const REFUSAL_MS = { passing: 30_000, lasting: 300_000 };

export interface Member {
  id: string;
  heartbeat: Heartbeat;
  heardAt: number;
  lost: boolean;
  /** How many of our groups it has. */
  load: number;
  refusals: Map<string, Refusal & { until: number }>;
}

export type Choice =
  | { kind: "worker"; member: Member; insist: boolean }
  /** A worker could run the group, but has no free slot. */
  | { kind: "busy" }
  | { kind: "absent" }
  | { kind: "refused"; refusal: Refusal };

/** The workers as one coordinator sees them. */
export interface WorkerPool {
  /** Applies a snapshot of the registry. Returns the workers that are lost, and those of another version. */
  update(records: readonly WorkerRecord[], steadySince: number): { lost: Member[]; foreign: WorkerRecord[] };
  slots(): number;
  choose(scopes: readonly string[]): Choice;
  refuse(member: Member, refusal: Refusal): void;
  /** The workers already running the group, for an earlier coordinator or after they were presumed lost. */
  holders(run: string, group: string): { member: Member; delivery: string }[];
}

export function openPool(version: string): WorkerPool {
  const members = new Map<string, Member>();
  let holds = new Map<string, { member: Member; delivery: string }[]>();

  function admit({ id, heartbeat }: WorkerRecord): Member {
    const member = { id, heartbeat, heardAt: 0, lost: false, load: 0, refusals: new Map() };
    members.set(id, member);
    return member;
  }

  return {
    update(records, steadySince) {
      const now = performance.now();
      const live = records.filter(({ ageMs }) => ageMs < SILENCE_MS);
      holds = new Map();
      for (const workerRecord of live.filter(({ heartbeat }) => heartbeat.version === version)) {
        const member = members.get(workerRecord.id) ?? admit(workerRecord);
        Object.assign(member, { heartbeat: workerRecord.heartbeat, heardAt: now - workerRecord.ageMs });
        for (const { run, group, delivery } of member.heartbeat.holds)
          holds.set(run + group, [...(holds.get(run + group) ?? []), { member, delivery }]);
      }
      // Silence counts only while Redis has been answering: a worker cannot be heard through an outage.
      const lost = [...members.values()].filter(({ heardAt }) => now - Math.max(heardAt, steadySince) > SILENCE_MS);
      for (const member of lost) {
        member.lost = true;
        members.delete(member.id);
      }
      return { lost, foreign: live.filter(({ heartbeat }) => heartbeat.version !== version && !heartbeat.left) };
    },
    slots: () => [...members.values()].reduce((sum, { heartbeat }) => sum + heartbeat.slots, 0),
    choose(scopes) {
      const now = performance.now();
      const judged = [...members.values()]
        .filter(({ heartbeat }) => heartbeat.slots > 0)
        .map((member) => {
          const all = member.refusals.size > 0 ? scopes.flatMap((scope) => member.refusals.get(scope) ?? []) : [];
          const current = all.filter(({ until }) => until > now);
          return { member, refusal: current.find(({ passing }) => !passing) ?? current[0] };
        });
      const willing = judged.filter(({ refusal }) => !refusal);
      const able = willing.length > 0 ? willing : judged.filter(({ refusal }) => refusal?.passing);
      const refusal = judged[0]?.refusal;
      if (able.length === 0) return refusal ? { kind: "refused", refusal } : { kind: "absent" };
      // The groups of other coordinators take up a worker too.
      const share = ({ load, heartbeat }: Member): number => Math.max(load, heartbeat.holds.length) / heartbeat.slots;
      const [member] = able
        .map((one) => one.member)
        .filter(({ load, heartbeat }) => load < heartbeat.slots)
        .sort((a, b) => share(a) - share(b));
      return member ? { kind: "worker", member, insist: willing.length === 0 } : { kind: "busy" };
    },
    refuse(member, refusal) {
      const until = performance.now() + REFUSAL_MS[refusal.passing ? "passing" : "lasting"];
      member.refusals.set(refusal.scope, { ...refusal, until });
    },
    holders: (run, group) => holds.get(run + group) ?? [],
  };
}
