import { survives } from "./cases.js";
import { killContainers, killCoordinator, killEngine } from "./faults.js";

survives("containers killed under the agent and the grader, then a killed coordinator", { sandbox: "docker" }, [
  killContainers("call"),
  killContainers("grading"),
  killCoordinator("grading"),
]);
survives("a killed engine", { sandbox: "docker", ownEngine: true }, [killEngine("call", "later")]);
