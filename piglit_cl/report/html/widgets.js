// Shared elements and formatters. Text enters the page only as text nodes, never as markup.

function populateElement(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (value !== undefined && value !== false) element.setAttribute(key, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

// Example: createElement("a.big.red", {href}, "text"). Falsy children are omitted.
function createElement(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return populateElement(document.createElement(tag), {class: classes.join(" ") || undefined, ...attributes}, children);
}

function replaceContent(element, ...children) {
  element.replaceChildren();
  return populateElement(element, {}, children);
}

const getElement = id => document.getElementById(id);
const formatNumber = value => value.toLocaleString("en");
const formatCount = (count, singular, plural = `${singular}s`) =>
  `${formatNumber(count)} ${count === 1 ? singular : plural}`;
const formatTransition = transition => transition.replace("->", "→");
const capitalize = text => text[0].toUpperCase() + text.slice(1);
const formatRunSuffix = run => (runs.length > 1 ? ` in ${run.label}` : "");

function formatList(items, limit) {
  return (
    items.slice(0, limit).join(", ") + (items.length > limit ? ` and ${formatNumber(items.length - limit)} more` : "")
  );
}

function formatUlps(value) {
  if (value >= Number.MAX_VALUE) return "∞";
  return value >= 1e5 ? value.toExponential(1).replace(/(\.0)?e\+/, "e") : String(Number(value.toPrecision(4)));
}

function getColorClass(word) {
  if (statuses.has(word)) return statuses.get(word).problem ? "bad" : word === "pass" ? "good" : "neutral";
  if (verdicts.has(word)) return verdicts.get(word).success ? "neutral" : "bad";
  if (word === "regression" || word === "new failure") return "bad";
  return changes.get(word).bad ? "warn" : word === "fix" || word === "more accurate" ? "good" : "neutral";
}

const renderBadge = (word, text = word) => createElement(`span.badge.${getColorClass(word)}`, text);

// "Fail" beside the status "fail" would not say that the baseline expects something else.
function renderVerdictBadge({verdict, status}) {
  if (!verdict || verdict === "Pass" || verdict === "Skip") return undefined;
  const text = verdict.toLowerCase() === status ? "unexpected" : verdict;
  return createElement(`span.badge.outline.${getColorClass(verdict)}`, {title: `Verdict: ${verdict}`}, text);
}

// The status, followed by the change and by any verdict other than Pass and Skip.
function renderBadges(cell) {
  return [
    cell.status
      ? renderBadge(cell.status)
      : createElement("span.muted.nowrap", {title: "This run has no such result"}, "absent "),
    renderVerdictBadge(cell),
    cell.change &&
      createElement(
        `span.badge.outline.${getColorClass(cell.change)}`,
        {title: formatTransition(cell.transition)},
        cell.change
      )
  ];
}

const renderSwatch = run => createElement(`span.swatch.run${run.index % 6}`);
const renderRunLabel = run => runs.length > 1 && [renderSwatch(run), createElement("b", `${run.label} `)];
const renderPlaceholder = text => createElement("p.muted", text);
const renderFullWidthRow = content => createElement("tr", createElement("td", {colspan: 99}, content));

function renderTotal(matchingCount, count, noun) {
  return createElement("span.muted.total", `${formatNumber(matchingCount)} of ${formatCount(count, noun)}`);
}

// Appends the first `size` items, or all up to the first that `isRequired` accepts, and a button for the next page.
function appendPage(parent, items, size, renderItem, isRequired = () => false) {
  const end = Math.max(size, items.findIndex(isRequired) + 1);
  populateElement(parent, {}, items.slice(0, end).map(renderItem));
  if (items.length > end) {
    const click = () => {
      more.remove();
      appendPage(parent, items.slice(end), size * 2, renderItem);
    };
    const button = createElement("button.more", {click}, `Show more (${formatNumber(items.length - end)} left)`);
    const more = parent.tagName === "TBODY" ? renderFullWidthRow(button) : button;
    parent.append(more);
  }
  return parent;
}

// Calls `renderContent` when the element is first opened.
function renderCollapsible(summary, open, renderContent) {
  const element = createElement("details", {open: open && ""}, createElement("summary", summary));
  const ensureContent = () =>
    element.open && element.children.length === 1 && element.append(createElement("div", renderContent()));
  ensureContent();
  element.addEventListener("toggle", ensureContent);
  return element;
}

const COPY_FEEDBACK_MILLISECONDS = 1500;

// Where the browser denies access to the clipboard, the text is selected for the user to copy.
function renderCopyable(className, text, ...actions) {
  const block = createElement(`pre.${className}`, text);
  let timer;
  const click = async ({target}) => {
    try {
      await navigator.clipboard.writeText(text);
      target.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(block);
      target.textContent = "Selected";
    }
    clearTimeout(timer);
    timer = setTimeout(() => (target.textContent = "Copy"), COPY_FEEDBACK_MILLISECONDS);
  };
  return createElement(
    "div.copyable",
    block,
    createElement("div.actions", createElement("button", {click}, "Copy"), actions)
  );
}
