import { plural } from "../../../lib/text/wording.js";
import { linkTo } from "../routes.js";
import { usePage } from "./data.js";
import { Details, pageOf } from "./parts.js";

/** The trials that are under way, each with a link to its steps so far. */
export function RunningTrials({ run }: { run: string }) {
  const page = pageOf(usePage({ view: "running", run }));
  if (!page) return null;
  return (
    <Details name="running" class="card running" summary={`${plural(page.trials.length, "trial")} running`} startsOpen>
      <ul>
        {page.trials.map(({ trial, task, arm, repeat, steps, latest }) => (
          <li key={trial}>
            <a href={linkTo({ view: "trial", run, trial })}>
              {task}, {arm.label}, repeat {repeat}
            </a>
            <span>{plural(steps, "step")}</span>
            <span class="muted">{latest}</span>
          </li>
        ))}
      </ul>
    </Details>
  );
}
