import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { hostname } from "node:os";
import { Worker } from "bullmq";
import { chooseSandbox, type SandboxChoice } from "../../../benchmark/trial/choose-sandbox.js";
import { messageOf } from "../../../lib/errors.js";
import type { TrialRecord } from "../../../store/journal/records.js";
import type { Settings } from "../../options.js";
import { warn } from "../../run/plan.js";
import { defaultConcurrency } from "../../run/scheduler.js";
import { openBundleCache } from "../bundles/cache.js";
import { fetchBundle } from "../bundles/transfer.js";
import { type Link, watchLink } from "../connection.js";
import type { Grant } from "../model-settings.js";
import { makeNotifier, waitAtMost } from "../notifier.js";
import { HEARTBEAT_MS, type Job, PREFIX, SHORT_LIFE_MS } from "../protocol.js";
import { redisRateLimiter } from "../redis-rate-limiter.js";
import { queueKeys, sendHeartbeat } from "../registry.js";
import { ownBuild, ownVersion } from "../version.js";
import { runJob } from "./job-attempt.js";
import type { WorkerOptions, WorkerSummary } from "./run-worker.js";
import { openWorkerSession, type WorkerSession } from "./session.js";

const MAX_SESSIONS = 16;
/** A coordinator may add a job again until it sees the job's first message, so recent jobs are remembered. */
const MAX_REMEMBERED = 4096;
const SHUTDOWN_GRACE_MS = 2000;

/** Takes groups from its queue until the signal aborts, then hands back those that it holds. */
export async function serve(
  link: Link,
  given: { settings: Settings; sandbox: SandboxChoice; grants: Grant[] },
  options: WorkerOptions,
): Promise<WorkerSummary> {
  const { redis } = link;
  const { settings, sandbox } = given;
  const id = `${hostname().replace(/[^\w.-]/g, "")}-${process.pid}-${randomBytes(2).toString("hex")}`;
  const version = ownVersion();
  const build = ownBuild();
  const concurrency = settings.concurrency ?? defaultConcurrency(false);
  const summary = { worker: id, version, sandbox: sandbox.kind, concurrency, groups: 0, trials: 0 };
  const gone = new AbortController();
  const leaving = AbortSignal.any([gone.signal, ...(options.signal ? [options.signal] : [])]);
  setMaxListeners(0, leaving);
  const bundleCache = await openBundleCache((hash) => fetchBundle(redis, hash, leaving), {
    allowEnv: settings.allowEnv,
  });
  const resources = {
    ...given,
    bundleCache,
    rateLimiter: redisRateLimiter(redis),
    signal: leaving,
    onEvent: options.onEvent,
  };
  const sessions = new Map<string, WorkerSession>();
  const held = new Map<string, { run: string; group: string; ended: Promise<unknown>; closed: Promise<void> }>();
  const seenDeliveries = new Set<string>();
  const warned = new Set<string>();
  const outage = watchLink(link, (message) => warn(options, message));
  const notifier = makeNotifier();
  let sandboxSuspect = false;

  function warnOnce(message: string): void {
    if (warned.size > MAX_REMEMBERED) warned.clear();
    if (!warned.has(message)) warn(options, message);
    warned.add(message);
  }

  async function heartbeat(): Promise<void> {
    const holds = [...(gone.signal.aborted ? [] : held)].map(([delivery, { run, group }]) => ({
      delivery,
      run,
      group,
    }));
    const slots = leaving.aborted || sandboxSuspect ? 0 : concurrency;
    try {
      const notice = await sendHeartbeat(redis, id, {
        version,
        sandbox: sandbox.kind,
        slots,
        holds,
        left: gone.signal.aborted,
      });
      outage.answered();
      if (notice) warnOnce(notice);
    } catch (error) {
      if (!gone.signal.aborted) outage.failed(error);
    }
  }

  /**
   * Takes no groups until the sandbox works. A worker whose engine has died would otherwise fail groups faster than the
   * others could run them.
   */
  async function checkSandbox(): Promise<void> {
    if (sandboxSuspect) return;
    sandboxSuspect = true;
    while (!leaving.aborted) {
      const problem = await chooseSandbox([], { sandbox: sandbox.kind, trusted: false }).then(() => null, messageOf);
      if (!problem) break;
      warnOnce(`Taking no groups until the sandbox works again. ${problem}`);
      await notifier.wait(HEARTBEAT_MS);
    }
    sandboxSuspect = false;
  }

  function onRecord(job: Job, record: TrialRecord): void {
    if (record.type !== "result") return;
    const { task, harness, model, outcome } = record;
    summary.trials++;
    if (outcome.fault === "sandbox") void checkSandbox();
    options.onTrial?.({
      run: job.name,
      task,
      harness,
      model,
      passed: outcome.reward === null ? null : outcome.reward >= 1,
    });
  }

  function sessionFor(job: Job): WorkerSession {
    const session = sessions.get(job.sitting) ?? openWorkerSession(resources, job.settings);
    sessions.delete(job.sitting);
    sessions.set(job.sitting, session);
    for (const [invocation, old] of [...sessions].slice(0, -MAX_SESSIONS - concurrency)) {
      sessions.delete(invocation);
      void old.close();
    }
    return session;
  }

  async function take(job: Job): Promise<void> {
    if (job.version !== version) return warnOnce(`Refused a job of version ${job.version}: this worker is ${version}.`);
    if (seenDeliveries.has(job.delivery) || held.has(job.delivery)) return;
    seenDeliveries.add(job.delivery);
    if (seenDeliveries.size > MAX_REMEMBERED) seenDeliveries.delete(seenDeliveries.values().next().value as string);
    const { ended, closed } = runJob(job, sessionFor(job), {
      redis,
      gone: gone.signal,
      worker: { id, sandbox: sandbox.kind, build },
      leaving: sandboxSuspect ? AbortSignal.abort() : leaving,
      announced: Promise.resolve().then(heartbeat),
      onRecord: (record) => onRecord(job, record),
    });
    held.set(job.delivery, { run: job.run, group: job.group, ended, closed });
    void closed.then(() => held.delete(job.delivery));
    const ending = await ended;
    if (ending.how === "done") summary.groups++;
    if (ending.how === "refused") warnOnce(`Cannot run ${ending.scope} for ${job.name}: ${ending.reason}`);
  }

  const connection = link.another({
    maxRetriesPerRequest: null,
    enableOfflineQueue: true,
    autoResendUnfulfilledCommands: true,
  });
  const worker = new Worker<Job>(id, ({ data }) => take(data), {
    connection,
    prefix: PREFIX,
    concurrency,
    drainDelay: 2,
    runRetryDelay: HEARTBEAT_MS,
    // The coordinator reassigns a silent worker's groups. BullMQ could only give them to the same worker again.
    skipStalledCheck: true,
    lockDuration: SHORT_LIFE_MS,
  });
  // These are lost connections, which the heartbeat reports, and jobs that an emptied Redis no longer knows.
  worker.on("error", () => {});
  const heartbeatLoop = (async () => {
    while (!gone.signal.aborted) {
      await heartbeat();
      if (!gone.signal.aborted) await notifier.wait(HEARTBEAT_MS);
    }
  })();
  try {
    await heartbeat();
    options.onReady?.({ ...summary, queue: link.address });
    if (!leaving.aborted) await new Promise((left) => leaving.addEventListener("abort", left));
    notifier.notify();
    await Promise.all([...held.values()].map(({ ended }) => ended));
    await waitAtMost(SHUTDOWN_GRACE_MS, Promise.all([...held.values()].map(({ closed }) => closed)));
    return summary;
  } finally {
    gone.abort();
    notifier.notify();
    await waitAtMost(SHUTDOWN_GRACE_MS, Promise.all([heartbeatLoop, worker.close(true)]));
    await waitAtMost(
      SHUTDOWN_GRACE_MS,
      heartbeat().then(() => redis.del(queueKeys(id))),
    );
    await Promise.all([...sessions.values()].map((session) => session.close()));
    await bundleCache.close();
  }
}
