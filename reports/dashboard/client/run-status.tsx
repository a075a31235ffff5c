import { plural, whole } from "../../../lib/text/wording.js";
import type { RunSummary } from "../pages.js";
import { isSnapshot } from "./data.js";

export function RunStatus({ run }: { run: RunSummary }) {
  const { planned, trials, running } = run;
  if (run.kind === "import") return <span class="badge">imported</span>;
  if (!running && (planned === null || trials >= planned)) return null;
  return (
    <span class="run-status">
      <span class={running && !isSnapshot ? "badge live" : "badge"}>{running ? "running" : "unfinished"}</span>
      {planned !== null && <progress value={trials} max={Math.max(planned, trials)} aria-label="Trials done" />}
      <span class="muted">{planned === null ? plural(trials, "trial") : `${whole(trials)} of ${whole(planned)}`}</span>
    </span>
  );
}

export function dateText(time: string | null): string {
  const date = new Date(time ?? Number.NaN);
  if (Number.isNaN(date.getTime())) return "";
  return date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
