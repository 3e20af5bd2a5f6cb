// The detail pane: the message, values, logs, rerun command and reproducer of one result or test.

const renderSection = (title, ...content) => [createElement("h4", title), content];

function renderValuesTable(values) {
  const renderRow = (heading, selector, text) =>
    text && createElement("tr", createElement("th", heading), createElement(selector, text));
  return createElement(
    "table.values",
    values.map(({subject, input, expected, actual, reason}) =>
      createElement(
        "tbody",
        subject && createElement("tr", createElement("td.code", {colspan: 2}, subject)),
        renderRow("Worst input", "td.code", input),
        renderRow("Expected", "td.code.expected", expected),
        renderRow("Actual", "td.code.actual", actual),
        renderRow("", "td", reason)
      )
    )
  );
}

// An error of 0 has no worst case. Earlier releases recorded only the input.
function renderWorstCase(cell) {
  const values = {input: cell.worst_input, expected: cell.worst_expected, actual: cell.worst_actual};
  return cell.worst_ulp > 0 && cell.worst_input && createElement("div.worst-case", renderValuesTable([values]));
}

function renderOutputs(result, open) {
  return [
    ["Output", result.out],
    ["Error output", result.err]
  ].map(
    ([title, text]) => text && renderCollapsible(`${title} of the whole test`, open, () => createElement("pre", text))
  );
}

const renderRerun = command => command && renderSection("Rerun", renderCopyable("rerun", command));

function renderReproducer({title, file, text}) {
  const href = `data:text/plain;charset=utf-8,${encodeURIComponent(text)}`;
  return renderSection(title, renderCopyable("reproducer", text, createElement("a", {download: file, href}, "Save")));
}

// The page has the reproducers of each finding's example. For other failures it has the command that prints one.
function renderReproducers(leaf, run) {
  const finding = run.findingsByLeaf.get(leaf),
    {repro_command: command} = leaf.cells[run.index];
  if (finding?.leaves[0] === leaf && finding.reproducers.length) return finding.reproducers.map(renderReproducer);
  return command && renderSection("Print the reproducer", renderCopyable("repro-command", command));
}

function renderCitation(citation) {
  const {title, url} = data.sections.find(section => section.citation === citation) ?? {};
  const text = title ? `${citation} ${title}` : citation;
  return url ? createElement("a", {href: url, target: "_blank", rel: "noreferrer"}, text) : text;
}

function renderSpecification(leaf, run, citedInMessage) {
  const finding = run.findingsByLeaf.get(leaf),
    related = leaf.test.runs[run.index].sections;
  const ownSection = finding?.leaves[0] !== leaf && leaf.cells[run.index].section;
  const citation = ownSection || finding?.section || leaf.cells[run.index].section;
  const fallback = related.length ? `None cited. The test's functions are in ${related.join(", ")}.` : "None cited.";
  return createElement(
    "p.sections",
    createElement("b", "Specification: "),
    citation ? renderCitation(citation) : citedInMessage.join(", ") || fallback
  );
}

// If `isBrief`, it shows only the first mismatch, and the worst case only if that exceeds the bound.
function renderFailure(leaf, run, isBrief = false) {
  const cell = leaf.cells[run.index],
    result = leaf.test.runs[run.index];
  const {text, values, log, sections} = parseMessage(cell.message);
  return [
    text && createElement("pre", text),
    values.length > 0 && renderValuesTable(isBrief ? values.slice(0, 1) : values),
    (!isBrief || cell.worst_ulp > cell.bound_ulp) && renderMeasurements(cell),
    renderSpecification(leaf, run, sections),
    log !== undefined && renderSection("Build log", createElement("pre.log", log || "(empty)")),
    renderRerun(cell.rerun ?? result.command),
    renderReproducers(leaf, run),
    renderOutputs(result, !cell.message || (cell.status === "crash" && !isBrief))
  ];
}

function renderMeasurements(cell) {
  const facts = [
    cell.values !== undefined && formatCount(cell.values, "value"),
    isMeasured(cell) && `worst ${cell.problem ? "finite " : ""}error ${formatUlps(cell.worst_ulp)} ulp`,
    cell.bound && `bound: ${cell.bound}`
  ].filter(Boolean);
  return [facts.length > 0 && createElement("p.muted", facts.join(" · ")), renderWorstCase(cell)];
}

function renderAbsence(leaf, result) {
  if (!result) return createElement("p", "The test is not in this run.");
  const text = leaf.subtest ? "The test ran without giving this result. " : "In this run the test has subtests. ";
  return createElement("p", text, renderLink("a", {test: leaf.test.name}, "See the test."));
}

function renderRunResult(leaf, run, open) {
  const cell = leaf.cells[run.index],
    result = leaf.test.runs[run.index],
    finding = run.findingsByLeaf.get(leaf);
  const title = [
    renderRunLabel(run),
    renderBadges(cell),
    cell.change && createElement("span.muted", formatTransition(cell.transition))
  ];
  const findingUpdates = finding && {finding: finding.id, ...(run !== getFocusedRun() && {run: run.label})};
  return createElement(
    "article",
    renderCollapsible(title, open, () => [
      finding && createElement("p", createElement("b", "Finding: "), renderLink("a", findingUpdates, finding.title)),
      cell.reason && createElement("p", `Against the baseline: ${cell.reason}.`),
      cell.problem
        ? renderFailure(leaf, run)
        : [
            renderMeasurements(cell),
            cell.message && createElement("pre", cell.message),
            cell.verdict?.startsWith("UnexpectedImprovement") &&
              createElement("p", "The baseline expects this to fail, and needs an update."),
            !cell.status && renderAbsence(leaf, result),
            (cell.change || cell.unexpected) && renderRerun(result?.command)
          ]
    ])
  );
}

// A row for each leaf, with its status in each run.
function renderLeafTable(listed, getLabel) {
  const renderRow = leaf =>
    createElement(
      "tr",
      createElement("td", renderLeafLink(leaf, getLabel(leaf))),
      getCells(leaf).map(cell => createElement("td", renderBadges(cell)))
    );
  const headings = ["", ...runs.map(run => run.label)].map(label => createElement("th", label));
  return createElement(
    "table.notable",
    runs.length > 1 && createElement("thead", createElement("tr", headings)),
    appendPage(createElement("tbody"), listed, 30, renderRow)
  );
}

const getSubtestLabel = leaf => leaf.subtest || "(the test itself)";
const isNotable = leaf => getCells(leaf).some(cell => cell.problem || cell.change || cell.unexpected);

function renderSubtests(title, listed) {
  return listed.length > 0 && renderSection(title, renderLeafTable(listed, getSubtestLabel));
}

function renderLeafDetail(leaf) {
  const {test} = leaf;
  const hasFailed = run => leaf.cells[run.index].problem;
  // An earlier run's failure stays collapsed if a later run also fails.
  const isExpanded = run => run.current || !hasFailed(run) || !runs.some(other => other.current && hasFailed(other));
  const group = new Map(groupMeasuredLeaves(test)).get(getScalarType(leaf));
  const testLink = renderLink("a.muted", {test: test.name}, `${test.name}@`);
  return [
    createElement("h2", leaf.subtest ? [testLink, createElement("wbr"), leaf.subtest] : test.name),
    currentFirst.map(run => renderRunResult(leaf, run, isExpanded(run))),
    group && renderPlot(getScalarType(leaf), group, leaf),
    renderSubtests(
      "Other failures and changes in this test",
      getSortedLeaves(test).filter(other => other !== leaf && isNotable(other))
    )
  ];
}

function renderTestDetail(test) {
  const renderCounts = run =>
    [...groupBy(test.leaves, leaf => leaf.cells[run.index].status)].map(
      ([status, group]) => status && renderBadge(status, `${formatNumber(group.length)} ${status}`)
    );
  const renderRun = run => {
    const result = test.runs[run.index];
    if (!result) return createElement("article", renderRunLabel(run), "The test is not in this run.");
    const title = [
      renderRunLabel(run),
      renderCounts(run),
      createElement("span.muted", `${result.seconds.toFixed(2)} s`)
    ];
    return createElement(
      "article",
      renderCollapsible(title, false, () => [renderRerun(result.command), renderOutputs(result, true)])
    );
  };
  const sorted = getSortedLeaves(test);
  const hasFailure = ([, group]) => group.some(leaf => getCells(leaf).some(cell => cell.problem));
  const groups = groupMeasuredLeaves(test).sort((a, b) => hasFailure(b) - hasFailure(a));
  return [
    createElement("h2", test.name),
    currentFirst.map(renderRun),
    groups.map(([type, group]) => renderPlot(type, group)),
    renderSubtests("Failures and changes in this test", sorted.filter(isNotable)),
    renderSubtests(
      sorted.some(isNotable) ? "Other results" : "Results",
      sorted.filter(leaf => !isNotable(leaf))
    )
  ];
}

// Each function takes the value of its parameter, and returns a falsy value if the report has no such item.
const DETAIL_RENDERERS = {
  finding: id =>
    getFocusedRun()
      .findings.filter(finding => finding.id === id)
      .map(renderFindingDetail)[0],
  result: name => leavesByName.has(name) && renderLeafDetail(leavesByName.get(name)),
  test: name => testsByName.has(name) && renderTestDetail(testsByName.get(name)),
  reason: renderSkipDetail,
  coverage: renderCoverageDetail,
  info: label => findRun(label) && renderRunDetail(findRun(label))
};

function renderDetail([key, value] = []) {
  if (!key) return renderPlaceholder("Choose a result to see its details.");
  return (
    DETAIL_RENDERERS[key](value) || [
      createElement("h2", "Link not found"),
      createElement("p", `The ${key} “${value}” was not found in this report. The link may be to other results.`)
    ]
  );
}
