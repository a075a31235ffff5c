/** Going back shows a page as it was left: scrolled as far, with as much of it drawn and unfolded. */

import { useLayoutEffect, useState } from "preact/hooks";
import { queryKey, type Route, routeOf } from "../routes.js";

interface Place {
  scroll: number;
  /** What its components keep with `useKept`. */
  kept: Record<string, unknown>;
}

const STORAGE_KEY = "harness-lab places";
const MAX_STORED = 50;

/** By the id of an entry in the history. They are stored when the document is left, so they outlast a reload. */
const places = new Map<number, Place>(storedPlaces());
let place: Place = { scroll: 0, kept: {} };
let isRestoring = false;
let hasMoved = false;

function storedPlaces(): [number, Place][] {
  try {
    return JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "[]");
  } catch {
    return [];
  }
}

function storePlaces(): void {
  noteScroll();
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify([...places].slice(-MAX_STORED)));
  } catch {
    // The browser allows no storage, so a reload starts at the top.
  }
}

function noteScroll(): void {
  if (!isRestoring) place.scroll = scrollY;
}

/** Makes the current entry's place the one in use. An entry that is new starts with `kept`. */
function enter(kept: Place["kept"]): void {
  const entry = (history.state as { entry: number } | null)?.entry ?? Math.random();
  history.replaceState({ entry }, "");
  const known = places.get(entry);
  isRestoring = known !== undefined;
  place = known ?? { scroll: 0, kept };
  places.set(entry, place);
}

function pageOf(route: Route): string {
  return `${queryKey(route)} ${route.beside ?? ""}`;
}

function move({ oldURL }: HashChangeEvent): void {
  noteScroll();
  hasMoved = true;
  const isSamePage = pageOf(routeOf(new URL(oldURL).hash)) === pageOf(routeOf(location.hash));
  enter(isSamePage ? { ...place.kept } : {});
  if (!isSamePage) scrollTo(0, 0);
}

/** A page that is still loading is too short, so this is tried whenever the page grows, until it works. */
function restoreScroll(): void {
  if (!isRestoring) return;
  scrollTo(0, place.scroll);
  isRestoring = document.querySelector(".loading") !== null || Math.abs(scrollY - place.scroll) > 1;
}

/** Call it once, before the first render. */
export function followHistory(): void {
  history.scrollRestoration = "manual";
  enter({});
  addEventListener("hashchange", move);
  addEventListener("pagehide", storePlaces);
  new ResizeObserver(restoreScroll).observe(document.getElementById("app") ?? document.body);
  for (const input of ["wheel", "keydown", "pointerdown"]) {
    addEventListener(input, () => {
      isRestoring = false;
    });
  }
}

export function usePlace(route: Route): void {
  useLayoutEffect(restoreScroll, [route]);
  useLayoutEffect(() => {
    // The link that was followed is gone, and the keyboard would start again from the top bar.
    if (hasMoved && document.activeElement === document.body) focusMain();
  }, [pageOf(route)]);
}

/** Keeps a value, which must be JSON, with the history's entry. Nothing is drawn again. */
export function keep(name: string, value: unknown): void {
  place.kept[name] = value;
}

export function kept<Value>(name: string): Value | undefined {
  return place.kept[name] as Value | undefined;
}

/** State that comes back with the page. `name` tells it from the page's other state. */
export function useKept<Value>(name: string, initial: Value): [Value, (value: Value) => void] {
  const [, redraw] = useState(0);
  function set(value: Value): void {
    keep(name, value);
    redraw((count) => count + 1);
  }
  return [kept<Value>(name) ?? initial, set];
}

export function focusMain(): void {
  document.querySelector("main")?.focus({ preventScroll: true });
}
