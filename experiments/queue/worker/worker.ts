import { randomBytes } from "node:crypto";
import { once, setMaxListeners } from "node:events";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { type Job, WaitingError, Worker } from "bullmq";
import { chooseSandbox, type SandboxChoice } from "../../../benchmark/trial/choose-sandbox.js";
import { messageOf } from "../../../lib/errors.js";
import type { ResultRecord } from "../../../store/journal/records.js";
import type { Settings } from "../../options.js";
import { warn } from "../../run/plan.js";
import { defaultConcurrency } from "../../run/scheduler.js";
import { openBundleCache } from "../bundles/cache.js";
import { fetchBundle } from "../bundles/transfer.js";
import { type Link, waitAtMost, watchLink } from "../connection.js";
import { expireQueue, MAX_STALLS, queueName } from "../job-queue.js";
import type { Grant } from "../model-settings.js";
import { type Assignment, type JobData, KEYS, LOCK_MS, type Orders, PREFIX } from "../protocol.js";
import { redisRateLimiter } from "../redis-rate-limiter.js";
import { connectionNameOf } from "../survey.js";
import { ownBuild, ownVersion } from "../version.js";
import { type Delivery, type DeliveryContext, startDelivery } from "./delivery.js";
import type { WorkerOptions, WorkerSummary } from "./run-worker.js";
import { openWorkerSession, type WorkerSession } from "./session.js";

const MAX_SESSIONS = 16;
const MAX_WARNINGS = 4096;
const POLL_MS = 1000;
const GRACE_MS = 2000;

/** Takes groups from the queue until the signal aborts, then hands back those that it holds. */
export async function serve(
  link: Link,
  given: { settings: Settings; sandbox: SandboxChoice; grants: Grant[] },
  options: WorkerOptions,
): Promise<WorkerSummary> {
  const { redis } = link;
  const { settings, sandbox } = given;
  const id = `${hostname().replace(/[^\w.-]/g, "")}-${process.pid}-${randomBytes(2).toString("hex")}`;
  const version = ownVersion();
  const concurrency = settings.concurrency ?? defaultConcurrency(false);
  const summary = { worker: id, version, sandbox: sandbox.kind, concurrency, groups: 0, trials: 0 };
  const gone = new AbortController();
  const leaving = AbortSignal.any([gone.signal, ...(options.signal ? [options.signal] : [])]);
  setMaxListeners(0, leaving, gone.signal);
  const bundleCache = await openBundleCache((hash) => fetchBundle(redis, hash), { allowEnv: settings.allowEnv });
  const rateLimiter = redisRateLimiter(redis);
  const resources = { ...given, bundleCache, rateLimiter, signal: leaving, onEvent: options.onEvent };
  const sessions = new Map<string, WorkerSession>();
  const deliveries = new Set<Delivery>();
  const warned = new Set<string>();
  const outage = watchLink(link, (message) => warn(options, message));

  function warnOnce(message: string): void {
    if (warned.size > MAX_WARNINGS) warned.clear();
    if (!warned.has(message)) warn(options, message);
    warned.add(message);
  }

  /** A worker whose engine has died would otherwise fail groups faster than the others could run them. */
  async function pauseUntilSandboxWorks(): Promise<void> {
    if (worker.isPaused()) return;
    await worker.pause(true);
    while (!leaving.aborted) {
      const problem = await chooseSandbox([], { sandbox: sandbox.kind, trusted: false }).then(() => null, messageOf);
      if (!problem) return leaving.aborted ? undefined : worker.resume();
      warnOnce(`Taking no groups until the sandbox works again. ${problem}`);
      await sleep(POLL_MS);
    }
  }

  function onResult({ task, harness, model, outcome }: ResultRecord, run: string): void {
    summary.trials++;
    if (outcome.fault === "sandbox") void pauseUntilSandboxWorks();
    options.onTrial?.({ run, task, harness, model, passed: outcome.reward === null ? null : outcome.reward >= 1 });
  }

  /** Sessions are kept in the order of their last use, and the oldest are closed. */
  function sessionFor(invocation: string, assignment: Assignment): WorkerSession {
    const session = sessions.get(invocation) ?? openWorkerSession(resources, assignment.settings);
    sessions.delete(invocation);
    sessions.set(invocation, session);
    for (const [key, old] of [...sessions].slice(0, -MAX_SESSIONS - concurrency)) {
      sessions.delete(key);
      void old.close();
    }
    return session;
  }

  const context: DeliveryContext = {
    redis,
    worker: { id, sandbox: sandbox.kind, build: ownBuild() },
    leaving,
    gone: gone.signal,
    sessionFor,
    onResult,
    warn: warnOnce,
  };

  /** A job that ends with its group unfinished is added again by the coordinator, if there is one. */
  async function processJob(job: Job<JobData>, token?: string): Promise<void> {
    const { run, group } = job.data;
    const [found, running] = await redis.mget(KEYS.orders(run), KEYS.running(run, group));
    const orders: Orders | null = found ? JSON.parse(found) : null;
    if (!orders || orders.stop || running) return;
    if (!leaving.aborted && !worker.isPaused()) {
      const delivery = startDelivery(job.data, orders.invocation, context);
      deliveries.add(delivery);
      void delivery.closed.then(() => deliveries.delete(delivery));
      const { how } = await delivery.ended;
      if (how === "done") summary.groups++;
      await delivery.sent;
      if (how === "done" || !leaving.aborted) return;
    }
    await job.moveToWait(token);
    throw new WaitingError();
  }

  /** Shows what a coordinator of another version has to say, and notices when Redis is away. */
  async function poll(): Promise<void> {
    const [notice] = await Promise.all([redis.get(KEYS.notice(id)), expireQueue(redis, version)]);
    outage.answered();
    if (notice) warnOnce(notice);
  }

  const worker = new Worker<JobData>(queueName(version), processJob, {
    connection: link.another({
      connectionName: connectionNameOf({ id, version, concurrency }),
      maxRetriesPerRequest: null,
      enableOfflineQueue: true,
      autoResendUnfulfilledCommands: true,
    }),
    prefix: PREFIX,
    concurrency,
    lockDuration: LOCK_MS,
    lockRenewTime: POLL_MS,
    stalledInterval: POLL_MS,
    maxStalledCount: MAX_STALLS,
    runRetryDelay: POLL_MS,
    drainDelay: 1,
  });
  // These are lost connections, which `poll` reports, and jobs whose lock was lost, which the coordinator sorts out.
  worker.on("error", () => {});
  const timer = setInterval(
    () => poll().catch((error: unknown) => gone.signal.aborted || outage.failed(error)),
    POLL_MS,
  );
  try {
    await waitAtMost(GRACE_MS, worker.waitUntilReady());
    options.onReady?.({ ...summary, queue: link.address });
    if (!leaving.aborted) await once(leaving, "abort");
    await worker.pause(true);
    await Promise.all([...deliveries].map(({ ended }) => ended));
    await waitAtMost(GRACE_MS, Promise.all([...deliveries].map(({ closed }) => closed)));
    return summary;
  } finally {
    gone.abort();
    clearInterval(timer);
    await waitAtMost(GRACE_MS, Promise.all([worker.close(true), expireQueue(redis, version)]));
    await Promise.all([...sessions.values()].map((session) => session.close()));
    await bundleCache.close();
  }
}
