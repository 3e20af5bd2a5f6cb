// The state of the view, which is stored in the URL fragment, and the links and controls that change it.

// At most one of these is set. It selects the content of the detail pane.
const SELECTION_KEYS = ["finding", "result", "test", "reason", "coverage", "info"];
// These apply to every tab. All other parameters belong to the open tab.
const SHARED_KEYS = ["before", "after", "diff", "run"];

let parameters = new URLSearchParams();
// The [key, value] that the detail pane shows: that of the URL, or else the default of the open tab.
let selection;

// `updates` maps a key to a value, to an array of values, or to a falsy value that removes the key.
function buildFragment(updates, base = parameters) {
  const next = new URLSearchParams(base);
  if (SELECTION_KEYS.some(key => key in updates)) SELECTION_KEYS.forEach(key => next.delete(key));
  for (const [key, values] of Object.entries(updates)) {
    next.delete(key);
    for (const value of [values].flat()) if (value) next.append(key, value);
  }
  return `#${next}`;
}

// Returns the shared parameters and those of `others` that belong to a tab.
function combineParameters(others = []) {
  const isShared = ([key]) => SHARED_KEYS.includes(key);
  return new URLSearchParams([...[...parameters].filter(isShared), ...[...others].filter(entry => !isShared(entry))]);
}

function navigate(updates, replaceEntry = false) {
  history[replaceEntry ? "replaceState" : "pushState"](null, "", buildFragment(updates));
  renderPage();
}

function updateLink(link) {
  link.href = buildFragment(link.updates, link.getBase?.());
  link.classList.toggle("selected", Boolean(selection) && link.updates[selection[0]] === selection[1]);
  return link;
}

// A link to the current view with `updates` applied. `renderPage` keeps its target up to date.
function renderLink(selector, updates, ...children) {
  return updateLink(Object.assign(createElement(`${selector}.internal`, ...children), {updates}));
}

// A link to another tab. `getParameters` returns the parameters that the tab starts with.
function renderTabLink(selector, updates, getParameters, ...children) {
  const link = renderLink(selector, updates, ...children);
  return updateLink(Object.assign(link, {getBase: () => combineParameters(getParameters())}));
}

const renderLeafLink = (leaf, ...children) => renderLink("a", {result: leaf.name}, ...children);

// `options` has [value, text] pairs. `getUpdates` maps the chosen value to the argument of `navigate`.
function renderSelect(name, label, options, selected, getUpdates = value => ({[name]: value})) {
  return createElement(
    "select",
    {name, "aria-label": label, change: ({target}) => navigate(getUpdates(target.value))},
    options.map(([value, text]) => createElement("option", {value, selected: value === selected && ""}, text))
  );
}

// A button that adds `value` to the parameter `key`, or removes it.
function renderToggle(key, value, color, ...children) {
  const click = () => {
    const values = parameters.getAll(key);
    navigate({[key]: values.includes(value) ? values.filter(other => other !== value) : [...values, value]});
  };
  const attributes = {name: `${key}=${value}`, "aria-pressed": String(parameters.getAll(key).includes(value)), click};
  return createElement(`button.badge.outline.${color}`, attributes, children);
}

// Returns a predicate that accepts the values of the parameter `key`, or every value if it has none.
function createFilter(key) {
  const values = parameters.getAll(key);
  return value => !values.length || values.includes(value);
}

const createSearchMatcher = () => createMatcher(parameters.get("search") ?? "");
const matchesDifferenceFilter = leaf => !parameters.has("diff") || hasDifference(leaf);
const isSelected = (key, value) => selection?.[0] === key && selection[1] === value;

// The run whose findings and skips are listed.
function getFocusedRun() {
  const current = runs.filter(run => run.current);
  return findRun(parameters.get("run")) ?? current.findLast(run => run.findings.length) ?? current.at(-1);
}

function renderRunSelect() {
  const options = runs.map(run => [run.label, `in ${run.label}`]);
  return (
    runs.length > 1 && renderSelect("run", "Run", options, getFocusedRun().label, run => ({run, finding: undefined}))
  );
}
