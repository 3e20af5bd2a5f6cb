// The coverage tab: what each run exercised, by the categories of `piglit-cl coverage`.

// Returns undefined if the run did not record the category.
const findCategory = (run, key) => run.coverage.find(category => category.key === key && category.total);

// Returns the [label, names] pairs that match the search, with the differences from the base run first.
function listCoverageGroups(run, key) {
  const {covered, groups} = findCategory(run, key),
    before = run.base && findCategory(run.base, key)?.covered;
  const subtract = (names, others) => {
    const excluded = new Set(others);
    return names.filter(name => !excluded.has(name));
  };
  const differences = before
    ? [
        [`covered only in ${run.base.label}`, subtract(before, covered)],
        [`covered only in ${run.label}`, subtract(covered, before)]
      ]
    : [];
  const matches = createSearchMatcher();
  return [...differences, ...(parameters.has("diff") ? [] : [...groups, ["covered", covered]])]
    .map(([label, names]) => [label, names.filter(name => matches(name))])
    .filter(([, names]) => names.length);
}

function renderCoverageCell(run, key) {
  const category = findCategory(run, key);
  if (!category) return createElement("div.cell.muted", "not recorded");
  const {covered, total} = category;
  return createElement(
    "div.cell",
    createElement("div.bar", createElement("span.good", {style: `width: ${(covered.length / total) * 100}%`})),
    `${formatNumber(covered.length)} of ${formatNumber(total)}`
  );
}

function renderCoverage() {
  const measured = runs.filter(run => run.coverage.length);
  if (!measured.length) return {body: renderPlaceholder("These results record no coverage.")};
  const hasMatches = ({key}) => measured.some(run => findCategory(run, key) && listCoverageGroups(run, key).length);
  const isFiltered = parameters.has("search") || parameters.has("diff");
  const categories = measured[0].coverage.filter(category => !isFiltered || hasMatches(category));
  const renderLine = ({key, title}) =>
    renderLink(
      "a.line.row",
      {coverage: key},
      createElement("div.name", title),
      runs.map(run => renderCoverageCell(run, key))
    );
  return {
    body: [
      createElement("p.muted", "What the tests exercised on the device. Skipped tests cover nothing."),
      categories.length ? [renderRunHeadings(), categories.map(renderLine)] : renderPlaceholder("Nothing matches.")
    ],
    selection: categories.length ? ["coverage", categories[0].key] : undefined
  };
}

function renderCoverageDetail(key) {
  const title = runs.flatMap(run => run.coverage).find(category => category.key === key)?.title;
  if (!title) return undefined;
  const measured = currentFirst.filter(run => findCategory(run, key));
  const renderGroup = ([label, names]) =>
    renderCollapsible(`${formatNumber(names.length)} ${label}`, label !== "covered" || parameters.has("search"), () =>
      createElement("pre", names.join("\n"))
    );
  const renderRun = run => {
    const groups = listCoverageGroups(run, key);
    return groups.length > 0 && createElement("article", renderRunLabel(run), groups.map(renderGroup));
  };
  return [createElement("h2", title), measured.length ? measured.map(renderRun) : renderPlaceholder("Not recorded.")];
}
