/** A link names every setting of its page. Those that the user chose also go with them to the run's other views. */

import { useLayoutEffect } from "preact/hooks";
import type { Choice } from "../pages.js";
import { linkTo, type Route, routeOf } from "../routes.js";
import { replaceRoute } from "./route.js";

/** What was last chosen in each run, for the way back from a trajectory. */
export const lastChosen = new Map<string, Route>();

/** For each setting, the others whose defaults depend on it. */
const DEPENDENTS: Record<string, string[]> = {
  model: ["control", "treatment", "metric"],
  control: ["treatment"],
  metric: ["control", "treatment"],
};

/** The route without the settings that the page filled in, or without only those among `keys`. They take new defaults. */
export function withoutDefaults(route: Route, keys?: readonly string[]): Route {
  const filledIn = route.defaults?.split(",") ?? [];
  const dropped = filledIn.filter((key) => keys?.includes(key) ?? true);
  const kept = Object.entries(route).filter(([key]) => !dropped.includes(key));
  return { ...Object.fromEntries(kept), defaults: filledIn.filter((key) => !dropped.includes(key)).join() } as Route;
}

/** The route after a change to one of the page's `choices`. Making the treatment the control swaps the two. */
export function choose(route: Route, choices: readonly Choice[], key: string, value: string): Route {
  const stale = [key, ...(DEPENDENTS[key] ?? [])];
  // A transfer's source model depends on its arms, and not the other way round.
  const chosen = withoutDefaults(route, route.view === "transfer" && key !== "scope" ? undefined : stale);
  const control = choices.find((menu) => menu.key === "control")?.value;
  const swapped = key === "control" && value === chosen.treatment ? { treatment: control } : {};
  return { ...chosen, ...swapped, [key]: value };
}

/** Writes the page's defaults into the address, so that the link shows the same after more results have come in. */
export function useNamedDefaults(route: Route, choices: readonly Choice[], onNamed?: (named: Route) => void): void {
  useLayoutEffect(() => {
    const missing = choices.filter(({ key, value }) => value && !route[key]);
    // The user may have moved on while the page was loading.
    const isCurrent = linkTo({ ...routeOf(location.hash), view: route.view } as Route) === linkTo(route);
    if (missing.length === 0 || !isCurrent) return;
    const defaults = [route.defaults, ...missing.map(({ key }) => key)].filter(Boolean).join();
    const named = { ...route, ...Object.fromEntries(missing.map(({ key, value }) => [key, value])), defaults };
    onNamed?.(named);
    replaceRoute(named);
  });
}
