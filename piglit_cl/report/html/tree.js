// The group tree, with counts of the results that match the filters.

// Levels are initially expanded as long as they fit in this many lines.
const MAX_INITIAL_LINES = 60;
// The label and color class of each counter. A result that got worse is counted under its status and under "worse".
const COUNTERS = [
  ["passed", "good"],
  ["failed", "bad"],
  ["skipped", "neutral"],
  ["not run", "warn"],
  ["worse", "warn"]
];
const WORSE_INDEX = 4;
const getCounterIndex = cell => (cell.problem ? 1 : cell.status === "pass" ? 0 : cell.status === "skip" ? 2 : 3);

const isSelectedLeaf = leaf => isSelected("result", leaf.name);

function makeNode(label) {
  return {label, children: new Map(), leaves: [], size: 0, counts: allRuns.map(() => COUNTERS.map(() => 0))};
}

function buildTree(predicate) {
  const root = makeNode("");
  for (const test of tests) {
    const matching = test.leaves.filter(predicate);
    if (!matching.length) continue;
    const path = [root];
    for (const label of test.name.split("@")) {
      const {children} = path.at(-1);
      if (!children.has(label)) children.set(label, makeNode(label));
      path.push(children.get(label));
    }
    Object.assign(path.at(-1), {test, leaves: matching});
    for (const run of runs) {
      const counts = COUNTERS.map(() => 0);
      for (const {
        cells: {[run.index]: cell}
      } of matching) {
        if (cell.status) counts[getCounterIndex(cell)]++;
        if (cell.worse) counts[WORSE_INDEX]++;
      }
      for (const node of path) counts.forEach((count, index) => (node.counts[run.index][index] += count));
    }
    const hasSelection = matching.some(isSelectedLeaf) || isSelected("test", test.name);
    for (const node of path) {
      node.size += matching.length;
      if (hasSelection) node.open = node.hasSelection = true;
    }
  }
  return root;
}

const isLeaf = node => !node.children.size && node.leaves.length === 1 && !node.leaves[0].subtest;
const countChildLines = node => (isLeaf(node) ? 0 : node.children.size + node.leaves.length);

function openLevels(root) {
  let lines = 0;
  for (let level = [root]; level.length; level = level.flatMap(node => [...node.children.values()])) {
    lines += level.reduce((sum, node) => sum + countChildLines(node), 0);
    if (lines > MAX_INITIAL_LINES && level.length > 1) return;
    for (const node of level) node.open = true;
  }
}

function renderCountsCell(counts) {
  const mapCounters = render =>
    COUNTERS.map(([text, color], index) => counts[index] > 0 && render(counts[index], color, text));
  return createElement(
    "div.cell",
    createElement(
      "div.bar",
      mapCounters((count, color) => createElement(`span.${color}`, {style: `flex: ${count}`})).slice(0, WORSE_INDEX)
    ),
    mapCounters((count, color, text) => createElement(`span.count.${color}`, `${formatNumber(count)} ${text}`))
  );
}

function renderTreeLine(depth, label, cells) {
  return createElement("div.row", createElement("div.name", {style: `padding-left: ${depth * 14}px`}, label), cells);
}

function renderLeafLine(leaf, label, depth) {
  const cells = getCells(leaf).map(cell => createElement("div.cell", renderBadges(cell)));
  return renderTreeLine(depth, renderLink("a.leaf", {result: leaf.name}, label), cells);
}

function renderChildren(node, depth) {
  const groups = [...node.children.values()].sort((a, b) => compareNaturally(a.label, b.label));
  const sortedLeaves = [...node.leaves].sort((a, b) => compareNaturally(a.subtest, b.subtest));
  return appendPage(
    createElement("div"),
    [...groups, ...sortedLeaves],
    200,
    item => (item.cells ? renderLeafLine(item, getSubtestLabel(item), depth) : renderNode(item, depth)),
    item => (item.cells ? isSelectedLeaf(item) : item.hasSelection)
  );
}

const renderNodeCounts = node => runs.map(run => renderCountsCell(node.counts[run.index]));

function renderRunHeadings() {
  const headings = runs.map(run => createElement("b.cell.clip", {title: run.label}, run.label));
  return runs.length > 1 && renderTreeLine(0, "", headings);
}

function renderNode(node, depth) {
  if (isLeaf(node)) return renderLeafLine(node.leaves[0], node.label, depth);
  const element = createElement("div");
  const setExpanded = open => {
    button.setAttribute("aria-expanded", open);
    if (open) element.append(renderChildren(node, depth + 1));
    else element.children[1]?.remove();
  };
  const click = () => {
    setExpanded((node.open = !node.open));
    if (node.test && node.open) navigate({test: node.test.name});
  };
  const button = createElement("button.group", {click}, node.label);
  element.append(renderTreeLine(depth, button, renderNodeCounts(node)));
  setExpanded(Boolean(node.open));
  return element;
}

// The parameter of each filter, which is also a field of a cell, and its possible values.
const TREE_FILTERS = [
  ["status", data.statuses],
  ["change", data.changes],
  ["verdict", data.verdicts]
];

function renderTreeFilter([key, words]) {
  const isOffered = name => parameters.getAll(key).includes(name) || runs.some(run => run.counts.has(name));
  const names = words.map(word => word.name).filter(isOffered);
  const toggles = names.map(name => renderToggle(key, name, getColorClass(name), name));
  return names.length > 0 && createElement("span.filter", createElement("span.muted", `${key} `), toggles);
}

function renderTree() {
  const matches = createSearchMatcher(),
    scope = findRun(parameters.get("scope"));
  const filters = TREE_FILTERS.map(([key]) => [key, createFilter(key)]);
  const root = buildTree(
    leaf =>
      matchesDifferenceFilter(leaf) &&
      (scope ? [leaf.cells[scope.index]] : getCells(leaf)).some(
        cell => filters.every(([key, accepts]) => accepts(cell[key])) && matches(leaf.name, cell.message)
      )
  );
  openLevels(root);
  const scopes = [["", "in any run"], ...runs.map(run => [run.label, `in ${run.label}`])];
  return {
    controls: [
      runs.length > 1 && renderSelect("scope", "The run that filters apply to", scopes, scope?.label),
      renderTotal(root.size, leaves.length, "result")
    ],
    filters: TREE_FILTERS.map(renderTreeFilter),
    body: root.size
      ? [
          renderRunHeadings(),
          renderTreeLine(0, createElement("b", "Total"), renderNodeCounts(root)),
          renderChildren(root, 0)
        ]
      : renderPlaceholder("Nothing matches.")
  };
}
