import { survives } from "./cases.js";
import { fillStoreUnderSlowCall, killCoordinator, killRedis, killWorker } from "./faults.js";

survives(
  "a killed coordinator, then a Redis that comes back with its data",
  { sandbox: "bubblewrap", queue: { workers: 2, persist: true } },
  [killCoordinator("call"), killRedis("call")],
);
survives(
  "a Redis that comes back empty, then a killed worker",
  { sandbox: "host", queue: { workers: 1, persist: false } },
  [killRedis("call"), killWorker("call")],
);
survives(
  "a store that fills while a worker waits for a reply",
  { sandbox: "host", smallDisks: true, queue: { workers: 1, persist: false } },
  [fillStoreUnderSlowCall],
);
