import { useEffect, useMemo, useState } from "preact/hooks";
import { linkTo, type Route, routeOf } from "../routes.js";

const listeners = new Set<() => void>();

/** Goes to a route, as a click on its link would. */
export function navigate(route: Route): void {
  location.hash = linkTo(route);
}

/** Changes the link without a new entry in the history: for typing, and for moving within a page. */
export function replaceRoute(route: Route): void {
  history.replaceState(history.state, "", linkTo(route));
  for (const listener of listeners) listener();
}

export function useRoute(): Route {
  const [fragment, setFragment] = useState(location.hash);
  useEffect(() => {
    const update = () => setFragment(location.hash);
    listeners.add(update);
    addEventListener("hashchange", update);
    update();
    return () => {
      listeners.delete(update);
      removeEventListener("hashchange", update);
    };
  }, []);
  return useMemo(() => routeOf(fragment), [fragment]);
}
