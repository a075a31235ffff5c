import { once } from "node:events";
import { expect } from "vitest";
import { problemsIn } from "./checker.js";
import { type Fault, killCoordinator } from "./faults.js";
import { until } from "./machine.js";
import { TASKS_PER_FAULT } from "./moments.js";
import { openRig } from "./rig.js";

/** A second run and a dashboard use the store all the while, from before it exists, and must come to no harm. */
export const shareStore =
  (fault: Fault = killCoordinator("call")): Fault =>
  async (rig) => {
    const other = await openRig({ sandbox: "host", store: rig.store, name: `beside-${rig.below(1e9)}` }, () => 0);
    const dashboard = rig.launch(["dashboard", "--store", rig.store, "--port", "0", "--json"]);
    const { url } = JSON.parse(String(await once(dashboard.stdout, "data")));
    const runs = async () => {
      const { page, problem } = await (await fetch(`${url}api?view=runs`)).json();
      expect(problem).toBeUndefined();
      expect(JSON.stringify(page)).not.toMatch(/cannot (be )?read/i);
      return page.runs;
    };
    let [began, done] = [false, false];
    const browsing = until("both runs end", async () => (await runs()) && done);
    // Neither run gets a reply until the other has asked for one, so they are sure to overlap.
    let asked = false;
    const begin = () => {
      began = true;
    };
    const waitForOther = async () => {
      begin();
      await until("the other run calls", () => asked);
      return undefined;
    };
    rig.seller.meddlers.add(waitForOther);
    other.seller.meddlers.add(async () => {
      asked = true;
      await until("the first run calls", () => began);
    });
    other.addTasks(TASKS_PER_FAULT);
    const working = Promise.all([other.start().ended, fault(rig).finally(begin)]).finally(() => {
      done = true;
    });
    const [[beside]] = await Promise.all([working, browsing]);
    rig.seller.meddlers.delete(waitForOther);
    expect(beside).toMatchObject({ code: 0 });
    const trials = 2 * TASKS_PER_FAULT;
    expect(await runs()).toContainEqual(expect.objectContaining({ name: other.name, trials, passed: trials }));
    dashboard.kill("SIGINT");
    await dashboard.ended;
    expect(problemsIn(await other.evidence(beside))).toEqual([]);
  };
