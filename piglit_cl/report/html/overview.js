// The tab that lists changes and failures in order of priority, with one line per test.

// The values of the parameter "kind".
const OVERVIEW_KINDS = ["unexpected", ...changes.keys(), "error", "failure", "warning", "not run"];

function buildOverviewSections() {
  const sections = [];
  const addSection = (run, kind, name, color, open, predicate, suffix = formatRunSuffix(run)) => {
    const matching = leaves.filter(leaf => predicate(leaf.cells[run.index], leaf));
    const title = name + suffix,
      shortTitle = run.current && !currentFirst[1]?.current ? name : title;
    if (matching.length) sections.push({run, kind, name, title, shortTitle, color, open, matching});
  };
  const current = runs.filter(run => run.current);
  const addUnexpected = run =>
    addSection(run, "unexpected", "Unexpected results", "bad", run.current, cell => cell.unexpected);
  current.forEach(addUnexpected);
  for (const {name, plural, bad} of data.changes) {
    for (const run of currentFirst.filter(run => run.base && run.counts.has(name))) {
      const open = run.current && (bad || name === "fix"),
        suffix = ` from ${run.base.label} to ${run.label}`;
      addSection(run, name, capitalize(plural), getColorClass(name), open, cell => cell.change === name, suffix);
    }
  }
  for (const run of current) {
    const title = run.gated ? "Expected failures" : run.base ? "Unchanged failures" : "Failures";
    const isStandalone = !run.gated && !run.base;
    const isUnlisted = cell => cell.problem && !(run.gated ? cell.unexpected : cell.change);
    const isNotRun = cell => cell.status === "notrun" && !cell.change && !cell.unexpected;
    const getKind = (cell, leaf) =>
      cell.status === "error" ? "error" : isStandalone && !run.findingsByLeaf.has(leaf) ? "warning" : "failure";
    const addUnlisted = (kind, name, color, open) =>
      addSection(run, kind, name, color, open, (cell, leaf) => isUnlisted(cell) && getKind(cell, leaf) === kind);
    addUnlisted("error", "Errors of a test or of the suite", "warn", true);
    addUnlisted("failure", title, isStandalone ? "bad" : "neutral", isStandalone);
    addUnlisted("warning", "Warnings, flaky and incomplete results", "warn", true);
    addSection(run, "not run", "Not run", "warn", isStandalone, isNotRun);
  }
  runs.filter(run => !run.current).forEach(addUnexpected);
  return sections;
}

const getSeverity = (leaf, run) => data.statuses.indexOf(statuses.get(leaf.cells[run.index].status));

// Orders by worst status, then largest error, then first name.
function findWorstLeaf(group, run) {
  const getError = leaf => leaf.cells[run.index].worst_ulp ?? 0;
  const compare = (a, b) =>
    getSeverity(b, run) - getSeverity(a, run) || getError(b) - getError(a) || compareNaturally(a.subtest, b.subtest);
  return group.reduce((a, b) => (compare(a, b) > 0 ? b : a));
}

function renderOverviewLine({leaf, others}, run) {
  const cell = leaf.cells[run.index],
    more = others ? ` and ${formatNumber(others)} more` : "";
  return renderLink(
    "a.line",
    {result: leaf.name},
    createElement(
      "div.spread",
      createElement(
        "span",
        createElement("b", leaf.test.name),
        leaf.subtest && `@${leaf.subtest}`,
        createElement("span.muted", more)
      ),
      createElement(
        "span.nowrap",
        cell.change
          ? [renderVerdictBadge(cell), renderBadge(cell.change, formatTransition(cell.transition))]
          : renderBadges(cell)
      )
    ),
    cell.message && createElement("div.clip.muted.code", summarizeMessage(cell))
  );
}

// Returns a line for each test of `section` that has matching results.
function buildOverviewLines({run, matching}) {
  return [...groupBy(matching, leaf => leaf.test).values()]
    .map(group => ({leaf: findWorstLeaf(group, run), others: group.length - 1}))
    .sort((a, b) => getSeverity(b.leaf, run) - getSeverity(a.leaf, run));
}

function renderOverviewSection({run, kind, title, color, open, matching, lines}, pageSize) {
  const isSelectedLine = ({leaf}) => isSelected("result", leaf.name);
  const isFiltered = parameters.has("kind") || parameters.has("search");
  return renderCollapsible(
    [
      createElement(`span.badge.${color}`, formatNumber(matching.length)),
      createElement("b", title),
      createElement("span.muted", ` · ${formatCount(lines.length, "test")}`)
    ],
    open || isFiltered || lines.some(isSelectedLine),
    () => [
      // The header has the caveats of the current runs.
      !run.current && changes.has(kind) && getCaveats(run).map(text => createElement("p.caveat", text)),
      appendPage(createElement("div"), lines, pageSize, line => renderOverviewLine(line, run), isSelectedLine)
    ]
  );
}

function renderOverview() {
  const allSections = buildOverviewSections(),
    matches = createSearchMatcher(),
    matchesKind = createFilter("kind");
  const sections = allSections
    .filter(section => matchesKind(section.kind))
    .map(section => {
      const matching = section.matching.filter(
        leaf => matchesDifferenceFilter(leaf) && matches(leaf.name, leaf.cells[section.run.index].message)
      );
      return {...section, matching, lines: buildOverviewLines({...section, matching})};
    })
    .filter(section => section.lines.length);
  const sectionsByKind = groupBy(allSections, section => section.kind);
  const renderKindToggle = kind => {
    const [{name, color}] = sectionsByKind.get(kind) ?? [{name: kind, color: "neutral"}];
    return renderToggle("kind", kind, color, name.toLowerCase());
  };
  const kinds = [...new Set([...sectionsByKind.keys(), ...parameters.getAll("kind")])];
  return {
    filters: (kinds.length > 1 || parameters.has("kind")) && kinds.map(renderKindToggle),
    body: sections.length
      ? sections.map(section => renderOverviewSection(section, sections.length > 1 ? 8 : 50))
      : renderPlaceholder(allSections.length ? "Nothing matches." : "No failure and no change."),
    selection: sections.length ? ["result", sections[0].lines[0].leaf.name] : undefined
  };
}
