import { setTimeout as sleep } from "node:timers/promises";
import type { TrialOutcome } from "../../benchmark/trial/trial.js";

/** Faults in this many sibling groups, with no reply between them, are an outage and not one bad request. */
const BURST = 3;
const FIRST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 30_000;
/** The pauses last this long in all for each of `--retries`. */
const TIMEOUT_PER_RETRY_MS = 45_000;

export function isFullDisk({ fault, error }: TrialOutcome): boolean {
  return fault === "sandbox" && /disk is full|no space left on device/i.test(String(error));
}

/** Whether a sandbox's fault is the machine's, such as a dead engine, and not that of one task's image. */
export function isSandboxOutage(outcome: TrialOutcome): boolean {
  return isFullDisk(outcome) || (outcome.fault === "sandbox" && /connect E[A-Z]+ /i.test(String(outcome.error)));
}

/** Notices that a model's endpoint is down, so that an outage pauses the run and does not use up its trials. */
export interface CircuitBreaker {
  replied(): void;
  failed(group: string, message: string): void;
  /** Call before each group. It waits out a pause, if one is due. */
  ready(signal: AbortSignal): Promise<void>;
  /** Why no more trials should start in this pass, or null. */
  down(): string | null;
  /** Forgets the failures, so the endpoint gets another chance. The time already spent in pauses still counts. */
  newPass(): void;
}

export function openCircuitBreaker(retries: number, onPause: (seconds: number, cause: string) => void): CircuitBreaker {
  const failing = new Set<string>();
  let cause = "";
  let everReplied = false;
  let pausedMs = 0;
  let pause: Promise<void> | null = null;
  // An endpoint that has never replied is more likely misconfigured than briefly down.
  const timeoutLeft = (): number => (everReplied ? retries * TIMEOUT_PER_RETRY_MS - pausedMs : 0);
  return {
    replied() {
      everReplied = true;
      pausedMs = 0;
      failing.clear();
    },
    failed(group, message) {
      failing.add(group);
      cause = message;
    },
    async ready(signal) {
      if (!pause && failing.size >= BURST && timeoutLeft() > 0) {
        const length = Math.min(FIRST_PAUSE_MS + pausedMs, LONGEST_PAUSE_MS, timeoutLeft());
        pausedMs += length;
        onPause(length / 1000, cause);
        pause = sleep(length, undefined, { signal }).finally(() => {
          pause = null;
        });
      }
      await pause;
    },
    down: () => (failing.size >= 2 * BURST && timeoutLeft() <= 0 ? cause : null),
    newPass: () => failing.clear(),
  };
}
