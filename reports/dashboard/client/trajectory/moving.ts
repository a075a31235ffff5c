import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { keep, useKept } from "../place.js";

/** Rows drawn at first, and added at a time: a page of a thousand steps costs no more to open than a short one. */
const BATCH = 40;

export interface Drawn {
  from: number;
  to: number;
  earlier(): void;
  later(): void;
}

/** The part of a list to draw. It holds `target`, and starts afresh when `list` is another or the target is far off. */
export function useDrawn(list: string, target: number): Drawn {
  const [held, setDrawn] = useKept("drawn steps", { list: "", from: 0, to: 0 });
  let { from, to } = held;
  if (held.list !== list || (target >= 0 && (target < from - 1 || target > to))) {
    from = target < BATCH ? 0 : target - 5;
    to = target + BATCH;
  } else if (target >= 0) {
    from = Math.min(from, target);
    to = Math.max(to, target + 5);
  }
  keep("drawn steps", { list, from, to });
  return {
    from,
    to,
    earlier: () => setDrawn({ list, from: Math.max(0, from - BATCH), to }),
    later: () => setDrawn({ list, from, to: to + BATCH }),
  };
}

/** A ref for an element, and a call when it comes near the screen. It is watched anew when `key` changes. */
export function useApproach<Target extends Element>(onNear: () => void, key: unknown) {
  const ref = useRef<Target>(null);
  const latest = useRef(onNear);
  latest.current = onNear;
  useEffect(() => {
    if (!ref.current) return;
    const observer = new IntersectionObserver((seen) => seen.some((one) => one.isIntersecting) && latest.current(), {
      rootMargin: "1200px",
    });
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, [key]);
  return ref;
}

export function useKeys(actions: Record<string, (() => void) | null>): void {
  const latest = useRef(actions);
  latest.current = actions;
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const typing = event.target instanceof Element && event.target.closest("input, select, textarea, dialog");
      const action = latest.current[event.key];
      if (!action || typing || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

const barBottom = (): number => document.querySelector(".tj-bar")?.getBoundingClientRect().bottom ?? 0;

/** Scrolls to an element, leaving a share of the screen above it for what came before. */
export function bringUp(element: HTMLElement | null, room = 0): void {
  if (!element) return;
  const bar = document.querySelector<HTMLElement>(".tj-bar");
  const covered = bar ? bar.offsetHeight + (Number.parseFloat(getComputedStyle(bar).top) || 0) : 0;
  scrollBy(0, element.getBoundingClientRect().top - covered - 8 - room * innerHeight);
  element.focus({ preventScroll: true });
}

/** The step that the reader is at: the marked one if it is on the screen, or else the first that is. */
export function stepInSight(): { step: number; marked: boolean } | null {
  const top = barBottom();
  const rows = [...document.querySelectorAll<HTMLElement>(".tj-row")];
  const below = rows.filter((row) => row.getBoundingClientRect().bottom > top);
  const marked = below.find((row) => row.hasAttribute("aria-current") && row.getBoundingClientRect().top < innerHeight);
  const row = marked ?? below[0] ?? rows.at(-1);
  return row ? { step: Number(row.dataset.step), marked: marked !== undefined } : null;
}
