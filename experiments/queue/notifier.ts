/** Lets loops sleep until something happens, or for a time at most. */
export interface Notifier {
  notify(): void;
  wait(ms: number): Promise<void>;
}

export function makeNotifier(): Notifier {
  const sleepers = new Set<() => void>();
  return {
    notify() {
      for (const wake of [...sleepers]) wake();
    },
    wait: (ms) =>
      new Promise((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          sleepers.delete(wake);
          resolve();
        };
        const timer = setTimeout(wake, ms);
        sleepers.add(wake);
      }),
  };
}

/** Waits for the promise to settle, or for a time at most. */
export async function waitAtMost(ms: number, promise: Promise<unknown>): Promise<void> {
  const notifier = makeNotifier();
  const waited = notifier.wait(ms);
  promise.then(notifier.notify, notifier.notify);
  await waited;
}
