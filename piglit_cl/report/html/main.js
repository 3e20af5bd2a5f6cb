// The tabs, and the rendering of the page from the URL fragment.

// `render` returns the tab's `controls`, `filters` and `body`, and optionally its default `selection`.
const tabs = [
  {id: "findings", title: "Findings", render: renderFindings, hint: "Search findings, tests and messages"},
  allRuns.length > 1
    ? {id: "changes", title: "Changes", render: renderOverview, hint: "Search names and messages"}
    : {id: "failures", title: "Failures by test", render: renderOverview, hint: "Search names and messages"},
  {id: "results", title: "All results", render: renderTree, hint: "Search names and messages"},
  {id: "accuracy", title: "Accuracy", render: renderAccuracy, hint: "Search functions and types"},
  {id: "skips", title: "Skips", render: renderSkips, hint: "Search reasons and tests"},
  {id: "coverage", title: "Coverage", render: renderCoverage, hint: "Search entry points, builtins and extensions"}
];
const [findingsTab, overviewTab] = tabs;
const searchBox = getElement("search");
// The parameters that each part of the page was last rendered with.
const renderedKeys = {};
let view;

// Returns whether `keys` differ from those of the last call for `part`.
function hasChanged(part, ...keys) {
  const previous = renderedKeys[part];
  return (renderedKeys[part] = JSON.stringify(keys)) !== previous;
}

// Removes the parameters that name nothing in this report, and returns them as text.
function removeStaleParameters() {
  const getNames = list => list.map(item => item.name);
  const pair = ["before", "after"].map(key => findRun(parameters.get(key)));
  const isPair = pair.every(Boolean) && pair[0] !== pair[1];
  const labels = (isPair ? pair : allRuns).map(run => run.label);
  const choices = new Map(
    Object.entries({
      tab: tabs.map(tab => tab.id),
      before: isPair ? labels : [],
      after: isPair ? labels : [],
      run: labels,
      scope: labels,
      diff: allRuns.length > 1 ? ["1"] : [],
      harm: getNames(data.harms),
      kind: OVERVIEW_KINDS,
      status: getNames(data.statuses),
      change: getNames(data.changes),
      verdict: getNames(data.verdicts),
      order: getNames(ACCURACY_ORDERS)
    })
  );
  const isValid = ([key, value]) =>
    key === "search" || SELECTION_KEYS.includes(key) || choices.get(key)?.includes(value);
  const stale = [...parameters].filter(entry => !isValid(entry));
  parameters = new URLSearchParams([...parameters].filter(isValid));
  return stale.map(([key, value]) => (value ? `${key} “${value}”` : `“${key}”`));
}

function getDefaultTab() {
  return !getFocusedRun().findings.length && buildOverviewSections().length ? overviewTab : findingsTab;
}

function renderTabs(openTab) {
  const renderTab = tab =>
    renderTabLink("a", {tab: tab.id}, () => tab.lastParameters, {"aria-current": tab === openTab && "page"}, tab.title);
  replaceContent(getElement("tabs"), tabs.map(renderTab));
  replaceContent(getElement("pair"), allRuns.length > 1 && renderPairControls());
}

function renderView(tab) {
  view = tab.render();
  searchBox.placeholder = searchBox.ariaLabel = tab.hint;
  if (searchBox.value !== (parameters.get("search") ?? "")) searchBox.value = parameters.get("search") ?? "";
  replaceContent(getElement("controls"), view.controls);
  replaceContent(getElement("filters"), view.filters);
  replaceContent(getElement("view"), view.body).scrollTop = 0;
}

function renderPage() {
  const focusedName = document.activeElement.name;
  parameters = new URLSearchParams(location.hash.slice(1));
  const stale = removeStaleParameters();
  replaceContent(getElement("notice"), stale.length > 0 && `Link not found in this report: ${stale.join(", ")}.`);

  const pair = ["before", "after"].map(key => parameters.get(key));
  if (hasChanged("header", pair)) {
    selectPair(...pair.map(findRun));
    renderHeader();
  }
  if (hasChanged("tab history", pair, parameters.get("run"))) tabs.forEach(tab => delete tab.lastParameters);
  const tab = tabs.find(tab => tab.id === parameters.get("tab")) ?? getDefaultTab();
  parameters.set("tab", tab.id);
  tab.lastParameters = parameters;

  const viewParameters = [...parameters].filter(([key]) => !SELECTION_KEYS.includes(key)).sort();
  selection = [...parameters].find(([key]) => SELECTION_KEYS.includes(key));
  if (hasChanged("view", viewParameters)) {
    renderTabs(tab);
    renderView(tab);
  }
  const hasExplicitSelection = Boolean(selection);
  selection ??= view.selection;
  // The details of a result or finding do not depend on the filters, and keep their scroll position.
  const dependsOnFilters = !selection || ["reason", "coverage"].includes(selection[0]);
  if (hasChanged("detail", selection, pair, parameters.get("run"), dependsOnFilters && viewParameters)) {
    replaceContent(getElement("detail"), renderDetail(selection)).scrollTop = 0;
    if (hasExplicitSelection && focusedName !== "search") getElement("detail").scrollIntoView({block: "nearest"});
  }
  document.querySelectorAll("a.internal").forEach(updateLink);
  scrollToSelection();
  if (focusedName) document.getElementsByName(focusedName)[0]?.focus();
}

// Scrolls the list, and not the page, which on a narrow screen shows the detail pane.
function scrollToSelection() {
  const list = getElement("view"),
    {top, bottom, height} = list.getBoundingClientRect();
  const links = [...list.querySelectorAll(".selected")].filter(link => link.checkVisibility());
  const boxes = links.map(link => link.getBoundingClientRect());
  if (boxes.length && boxes.every(box => box.bottom < top || box.top > bottom))
    list.scrollTop += boxes[0].top - top - height / 3;
}

// One search is one history entry, however many keys it takes.
let isEditingSearch = false;
searchBox.addEventListener("input", () => {
  navigate({search: searchBox.value}, isEditingSearch);
  isEditingSearch = true;
});
searchBox.addEventListener("blur", () => (isEditingSearch = false));
addEventListener("hashchange", () => {
  isEditingSearch = false;
  renderPage();
});
renderPage();
