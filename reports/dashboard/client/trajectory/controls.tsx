import { linkTo, type Route } from "../../routes.js";
import type { TrialPage } from "../../trajectory/page.js";
import { outcomeOf } from "../grid/cells.js";
import { navigate, replaceRoute } from "../route.js";
import { GradeBadge } from "./arms.js";

const MAX_LINKS = 6;
const ONLY = { errors: "Errors", checks: "Checks", patterns: "Patterns" };

/** Ways to put a sibling beside a trial. */
export function Siblings({ page, beside }: { page: TrialPage; beside: TrialPage | undefined }) {
  const { run, trial, siblings } = page;
  const to = (other: string): Route => ({ view: "trial", run, trial, beside: other });
  const others = siblings.filter((sibling) => sibling.trial !== beside?.trial);
  if (others.length === 0) return null;
  const caption = beside ? "Compare with" : "Put beside it";
  return (
    <nav class="tj-siblings" aria-label="Siblings">
      <span class="muted">{caption}</span>
      {others.length > (beside ? 0 : MAX_LINKS) ? (
        <select aria-label={caption} value="" onChange={({ currentTarget }) => navigate(to(currentTarget.value))}>
          <option value="">{beside?.arm.label ?? `${others.length} siblings…`}</option>
          {others.map(({ trial: other, label, passed }) => (
            <option key={other} value={other}>
              {label} ({outcomeOf(passed)})
            </option>
          ))}
        </select>
      ) : (
        others.map((sibling) => (
          <a key={sibling.trial} href={linkTo(to(sibling.trial))} style={{ "--arm": sibling.colour }}>
            <span class="tj-whose">{sibling.label}</span> <GradeBadge passed={sibling.passed} />
          </a>
        ))
      )}
    </nav>
  );
}

interface Props {
  route: Route;
  roles: string[];
  /** What the filters left, if any is on. */
  found: string | null;
  toFork: (() => void) | null;
}

export function Toolbar({ route, roles, found, toFork }: Props) {
  const set = (change: Record<string, string | undefined>) => replaceRoute({ ...route, ...change, step: undefined });
  return (
    <div class="tj-toolbar">
      <input
        type="search"
        placeholder="Search"
        aria-label="Search this trial"
        value={route.search ?? ""}
        onInput={({ currentTarget }) => set({ search: currentTarget.value })}
      />
      {Object.entries(ONLY).map(([only, label]) => (
        <button
          key={only}
          type="button"
          aria-pressed={route.only === only}
          onClick={() => set({ only: route.only === only ? undefined : only })}
        >
          {label}
        </button>
      ))}
      {(roles.length > 1 || route.role) && (
        <select
          aria-label="Role"
          value={route.role ?? ""}
          onChange={({ currentTarget }) => set({ role: currentTarget.value })}
        >
          <option value="">All roles</option>
          {roles.map((role) => (
            <option key={role} value={role}>
              {role}
            </option>
          ))}
        </select>
      )}
      <span class="muted" role="status">
        {found}
      </span>
      <span class="tj-keys muted">
        <kbd>j</kbd> <kbd>k</kbd> steps
      </span>
      {toFork && (
        <button type="button" class="tj-to-fork" aria-keyshortcuts="f" onClick={toFork}>
          Fork <kbd>f</kbd>
        </button>
      )}
    </div>
  );
}
