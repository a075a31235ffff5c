// Each of these runs in the page, so it can use nothing from outside itself.

export function seedRandomness() {
  let state = 1;
  Math.random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Asks for all that would load only when it is near the screen. */
export function loadEverything() {
  for (const element of document.querySelectorAll("[loading=lazy]")) element.loading = "eager";
  for (const element of document.querySelectorAll("*")) {
    if (getComputedStyle(element).contentVisibility === "auto") {
      element.style.setProperty("content-visibility", "visible", "important");
    }
  }
}

/** Where the window stays still and a pane that fills it scrolls, lets that pane grow. Returns whether it did. */
export function unfoldPane() {
  if (document.documentElement.scrollHeight > innerHeight + 1) return false;
  const pane = [...document.querySelectorAll("body, body *:not(textarea)")].find(
    (element) =>
      element.clientWidth * element.clientHeight >= (innerWidth * innerHeight) / 2 &&
      element.scrollHeight > element.clientHeight + 1 &&
      /auto|scroll/.test(getComputedStyle(element).overflowY),
  );
  if (pane) pane.style.setProperty("min-height", `${pane.scrollHeight}px`, "important");
  for (let element = pane; element; element = element.parentElement) {
    const grown = { height: "auto", "max-height": "none", bottom: "auto", "overflow-y": "visible" };
    const { position, overflowX } = getComputedStyle(element);
    if (position === "fixed") grown.position = "absolute";
    if (overflowX !== "visible") grown["overflow-x"] = "clip";
    for (const [name, value] of Object.entries(grown)) element.style.setProperty(name, value, "important");
  }
  return Boolean(pane);
}

/** Returns the page's height. */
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
  const metas = [...document.querySelectorAll("meta[name=viewport i]")];
  return metas.some(({ content }) => /width\s*=\s*device-width|initial-scale\s*=\s*1(\.0*)?(?![.\d])/i.test(content));
}

export function measure() {
  const page = document.scrollingElement ?? document.documentElement;
  const width = page.clientWidth;
  const nameOf = (element) => {
    const [id, classes] = [element.getAttribute("id"), [...element.classList].slice(0, 2)];
    return [element.localName + (id ? `#${id}` : ""), ...classes].join(".").slice(0, 60);
  };
  const reachOf = (element) => {
    const boxes = [element.getBoundingClientRect()];
    // A long word leaves its element's box as it is.
    for (const node of getComputedStyle(element).overflowX === "visible" ? element.childNodes : []) {
      if (node.nodeType !== Node.TEXT_NODE || !node.data.trim()) continue;
      const range = document.createRange();
      range.selectNodeContents(node);
      boxes.push(range.getBoundingClientRect());
    }
    const shown = boxes.filter((box) => box.width > 0);
    const [left, right] = [Math.min(...shown.map((box) => box.left)), Math.max(...shown.map((box) => box.right))];
    // What lies wholly off the near edge is hidden on purpose, as a skip link is.
    const beyond = getComputedStyle(page).direction === "rtl" ? -left : right - width;
    return { width: Math.round(right - left), beyond: Math.round(beyond), onScreen: left < width && right > 0 };
  };
  const [offenders, cutOff] = [[], []];
  const visit = (element, outer, clipped) => {
    const style = getComputedStyle(element);
    if (style.display === "none") return;
    const { onScreen, ...reach } = reachOf(element);
    const hidden = clipped || style.position === "fixed";
    if (reach.beyond > Math.max(outer, 0) && (!hidden || (onScreen && style.visibility === "visible"))) {
      (hidden ? cutOff : offenders).push({ element: nameOf(element), ...reach });
    }
    const isPage = element === document.body || element === document.documentElement;
    // What scrolls in a box of its own can be reached.
    if (element.localName === "svg" || (!isPage && /auto|scroll/.test(style.overflowX))) return;
    const clips = hidden || style.overflowX === "hidden" || style.overflowX === "clip";
    for (const child of element.children) visit(child, Math.max(outer, reach.beyond), clips);
  };
  visit(document.documentElement, 0, false);
  const widest = (list) => list.sort((a, b) => b.beyond - a.beyond).slice(0, 5);
  const locked = [document.documentElement, document.body ?? page].map((one) => getComputedStyle(one).overflowX);
  const scrolls = !/hidden|clip/.test(locked[0] === "visible" ? locked[1] : locked[0]);
  return {
    height: page.scrollHeight,
    overflow: scrolls ? Math.max(0, page.scrollWidth - width) : 0,
    offenders: widest(offenders),
    cutOff: widest(cutOff),
  };
}
