import { survives } from "./cases.js";
import { fillTempDisk, killContainers, killCoordinator, killEngine } from "./faults.js";

survives("containers killed under the agent and the grader, then a killed coordinator", { sandbox: "docker" }, [
  killContainers("call"),
  killContainers("grading"),
  killCoordinator("grading"),
]);
survives(
  "an engine whose disk fills, and that is then killed",
  { sandbox: "docker", ownEngine: true, smallDisks: true },
  [fillTempDisk("grading"), killEngine("call", "later")],
);
