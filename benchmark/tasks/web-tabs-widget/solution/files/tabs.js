// Makes every role="tablist" on the page work.
for (const list of document.querySelectorAll('[role="tablist"]')) {
  const tabs = [...list.querySelectorAll('[role="tab"]')];
  const enabled = tabs.filter((tab) => !tab.disabled);
  const select = (chosen) => {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", String(tab === chosen));
      tab.tabIndex = tab === chosen ? 0 : -1;
      document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
  };
  select(tabs.find((tab) => tab.getAttribute("aria-selected") === "true") ?? enabled[0]);
  enabled.forEach((tab, index) => {
    tab.addEventListener("click", () => select(tab));
    tab.addEventListener("keydown", (event) => {
      const place = { ArrowRight: (index + 1) % enabled.length, ArrowLeft: index - 1, Home: 0, End: -1 }[event.key];
      if (place === undefined) return;
      event.preventDefault();
      select(enabled.at(place));
      enabled.at(place).focus();
    });
  });
}
