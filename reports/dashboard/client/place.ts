import { useLayoutEffect } from "preact/hooks";
import { queryKey, type Route, routeOf } from "../routes.js";

/** How far down each entry of the history was left. */
const scrolls = new Map<number, number>();
let entry = 0;
let restore: number | undefined;

function enter(): void {
  entry = (history.state as { entry: number } | null)?.entry ?? Math.random();
  history.replaceState({ entry }, "");
}

function pageOf(route: Route): string {
  return `${queryKey(route)} ${route.beside ?? ""}`;
}

function move({ oldURL }: HashChangeEvent): void {
  scrolls.set(entry, scrollY);
  enter();
  restore = scrolls.get(entry);
  if (pageOf(routeOf(new URL(oldURL).hash)) !== pageOf(routeOf(location.hash))) scrollTo(0, 0);
}

/** Scrolls as a browser does between real pages: a new page starts at the top, and going back restores the position. */
export function usePlace(route: Route): void {
  useLayoutEffect(() => {
    history.scrollRestoration = "manual";
    enter();
    addEventListener("hashchange", move);
    return () => removeEventListener("hashchange", move);
  }, []);
  useLayoutEffect(() => {
    if (restore !== undefined) scrollTo(0, restore);
    restore = undefined;
  }, [route]);
  useLayoutEffect(() => {
    // The link that was followed is gone, and the keyboard would start again from the top bar.
    if (scrolls.size > 0 && document.activeElement === document.body) focusMain();
  }, [pageOf(route)]);
}

export function focusMain(): void {
  document.querySelector("main")?.focus({ preventScroll: true });
}
