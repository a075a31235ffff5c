// Each of these runs in the page, so it can use nothing from outside itself.

/** @typedef {import("../report.js").View["offenders"]} Reaches */

export function seedRandomness() {
  let state = 1;
  Math.random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Forces lazily loaded content to load now. */
export function loadEverything() {
  for (const element of document.querySelectorAll("[loading=lazy]")) element.setAttribute("loading", "eager");
  for (const element of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("*"))) {
    if (getComputedStyle(element).contentVisibility === "auto") {
      element.style.setProperty("content-visibility", "visible", "important");
    }
  }
}

/** If the page scrolls inside a large pane and not in the window, expands that pane. Returns whether it did. */
export function unfoldPane() {
  if (document.documentElement.scrollHeight > innerHeight + 1) return false;
  /** @type {NodeListOf<HTMLElement>} */
  const elements = document.querySelectorAll("body, body *:not(textarea)");
  const pane = [...elements].find(
    (element) =>
      element.clientWidth * element.clientHeight >= (innerWidth * innerHeight) / 2 &&
      element.scrollHeight > element.clientHeight + 1 &&
      /auto|scroll/.test(getComputedStyle(element).overflowY),
  );
  if (pane) pane.style.setProperty("min-height", `${pane.scrollHeight}px`, "important");
  for (let element = pane ?? null; element; element = element.parentElement) {
    /** @type {Record<string, string>} */
    const grown = { height: "auto", "max-height": "none", bottom: "auto", "overflow-y": "visible" };
    const { position, overflowX } = getComputedStyle(element);
    if (position === "fixed") grown.position = "absolute";
    if (overflowX !== "visible") grown["overflow-x"] = "clip";
    for (const [name, value] of Object.entries(grown)) element.style.setProperty(name, value, "important");
  }
  return Boolean(pane);
}

/**
 * Returns the page's height.
 * @param {number} top
 */
export function scrollTo(top) {
  window.scrollTo({ top, left: 0, behavior: "instant" });
  return (document.scrollingElement ?? document.documentElement).scrollHeight;
}

export function holdStill() {
  for (const animation of document.getAnimations()) {
    if (Number.isFinite(animation.effect?.getComputedTiming().endTime) && animation.playbackRate) animation.finish();
    else animation.cancel();
  }
  for (const video of document.querySelectorAll("video")) {
    video.pause();
    video.currentTime = 0;
  }
  for (const svg of document.querySelectorAll("svg")) {
    svg.pauseAnimations();
    svg.setCurrentTime(0);
  }
}

export function fitsPhones() {
  /** @type {NodeListOf<HTMLMetaElement>} */
  const metas = document.querySelectorAll("meta[name=viewport i]");
  return [...metas].some(({ content }) =>
    /width\s*=\s*device-width|initial-scale\s*=\s*1(\.0*)?(?![.\d])/i.test(content),
  );
}

export function measure() {
  const page = document.scrollingElement ?? document.documentElement;
  const width = page.clientWidth;
  /** @param {Element} element */
  const nameOf = (element) => {
    const id = element.getAttribute("id");
    const classes = [...element.classList].slice(0, 2);
    return [element.localName + (id ? `#${id}` : ""), ...classes].join(".").slice(0, 60);
  };
  /** @param {Element} element */
  const reachOf = (element) => {
    const boxes = [element.getBoundingClientRect()];
    // A long word overflows its element without widening the element's box, so text nodes are measured too.
    for (const node of getComputedStyle(element).overflowX === "visible" ? element.childNodes : []) {
      if (node.nodeType !== Node.TEXT_NODE || !node.nodeValue?.trim()) continue;
      const range = document.createRange();
      range.selectNodeContents(node);
      boxes.push(range.getBoundingClientRect());
    }
    const shown = boxes.filter((box) => box.width > 0);
    const left = Math.min(...shown.map((box) => box.left));
    const right = Math.max(...shown.map((box) => box.right));
    // What lies wholly off the near edge is hidden on purpose, as a skip link is.
    const beyond = getComputedStyle(page).direction === "rtl" ? -left : right - width;
    return { width: Math.round(right - left), beyond: Math.round(beyond), onScreen: left < width && right > 0 };
  };
  /** @type {Reaches} */
  const offenders = [];
  /** @type {Reaches} */
  const cutOff = [];
  /** @type {(element: Element, outer: number, clipped: boolean) => void} */
  const visit = (element, outer, clipped) => {
    const style = getComputedStyle(element);
    if (style.display === "none") return;
    const { onScreen, ...reach } = reachOf(element);
    const hidden = clipped || style.position === "fixed";
    if (reach.beyond > Math.max(outer, 0) && (!hidden || (onScreen && style.visibility === "visible"))) {
      (hidden ? cutOff : offenders).push({ element: nameOf(element), ...reach });
    }
    const isPage = element === document.body || element === document.documentElement;
    // Content in a scrollable box is not cut off, because the user can scroll to it.
    if (element.localName === "svg" || (!isPage && /auto|scroll/.test(style.overflowX))) return;
    const clips = hidden || style.overflowX === "hidden" || style.overflowX === "clip";
    for (const child of element.children) visit(child, Math.max(outer, reach.beyond), clips);
  };
  visit(document.documentElement, 0, false);
  /** @param {Reaches} list */
  const widest = (list) => list.sort((a, b) => b.beyond - a.beyond).slice(0, 5);
  const ofRoot = getComputedStyle(document.documentElement);
  const ofBody = getComputedStyle(document.body ?? page);
  const scrolls = !/hidden|clip/.test(ofRoot.overflowX === "visible" ? ofBody.overflowX : ofRoot.overflowX);
  return {
    height: page.scrollHeight,
    overflow: scrolls ? Math.max(0, page.scrollWidth - width) : 0,
    offenders: widest(offenders),
    cutOff: widest(cutOff),
  };
}
