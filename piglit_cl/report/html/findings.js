// The findings tab, and the details of a finding.

const getHarmColor = harm => (data.harms.find(({name}) => name === harm).valid_use ? "bad" : "warn");
const countLeaves = (finding, predicate) =>
  finding.leaves.filter(leaf => predicate(leaf.cells[finding.run.index])).length;
// Whether the failure contradicts the baseline, or got worse since the base run.
const isLeading = cell => cell.unexpected || cell.worse;

function renderFindingBadges(finding) {
  const unexpectedCount = countLeaves(finding, cell => cell.unexpected),
    worseCount = countLeaves(finding, cell => cell.worse);
  return [
    createElement(`span.badge.${getHarmColor(finding.harm)}`, finding.harm),
    unexpectedCount > 0 && createElement("span.badge.outline.bad", `${formatNumber(unexpectedCount)} unexpected`),
    worseCount > 0 && createElement("span.badge.outline.bad", `${formatNumber(worseCount)} new or worse`),
    finding.beyond_cts && createElement("span.badge.neutral", "not checked by the Khronos CTS")
  ];
}

function renderFindingLine(finding) {
  const [example] = finding.leaves,
    cell = example.cells[finding.run.index];
  return renderLink(
    "a.line",
    {finding: finding.id},
    createElement(
      "div.spread",
      createElement("b.title", finding.title),
      createElement("span.nowrap.muted", formatCount(finding.leaves.length, "failure"))
    ),
    createElement(
      "div.clip.muted",
      renderFindingBadges(finding),
      // The title of a crash or hang already has its message.
      createElement("span.code", (cell.status === "fail" && summarizeMessage(cell)) || example.name)
    )
  );
}

// Returns [heading, findings] pairs. With a baseline or a base run, what is unexpected or worse comes first.
function partitionFindings(findings, run) {
  if (!run.gated && !run.base) return [["", findings]];
  const conditions = [run.gated && "unexpected", run.base && `new or worse since ${run.base.label}`].filter(Boolean);
  const leading = findings.filter(finding => countLeaves(finding, isLeading));
  const others = findings.filter(finding => !countLeaves(finding, isLeading));
  return [
    [capitalize(conditions.join(", or ")), leading],
    [run.gated ? "Expected by the baseline" : `Failing in ${run.base.label} too`, others]
  ];
}

// Links to what needs attention and is in no finding, such as missing results and unexpected passes.
function renderOverviewLinks() {
  const links = buildOverviewSections()
    .filter(({run, kind}) => run.current && kind !== "failure" && (kind === "fix" || (changes.get(kind)?.bad ?? true)))
    .map(({kind, color, shortTitle, matching}) =>
      renderTabLink(
        `a.badge.${color}`,
        {tab: overviewTab.id, kind},
        () => [],
        `${shortTitle}: ${formatNumber(matching.length)}`
      )
    );
  return links.length > 0 && createElement("p.shortcuts", links);
}

function renderFindings() {
  const run = getFocusedRun(),
    matches = createSearchMatcher(),
    matchesHarm = createFilter("harm");
  const candidates = run.findings.filter(finding =>
    finding.leaves.some(
      leaf =>
        matchesDifferenceFilter(leaf) &&
        matches(finding.title, finding.section, leaf.name, leaf.cells[run.index].message)
    )
  );
  const matching = candidates.filter(finding => matchesHarm(finding.harm));
  const parts = partitionFindings(matching, run).filter(([, findings]) => findings.length);
  const renderPart = ([heading, findings]) => [
    heading && createElement("h3", heading, createElement("span.muted", ` · ${formatNumber(findings.length)}`)),
    appendPage(createElement("div"), findings, 200, renderFindingLine, ({id}) => isSelected("finding", id))
  ];
  const renderHarmToggle = ({name}) => {
    const count = candidates.filter(finding => finding.harm === name).length;
    return renderToggle("harm", name, getHarmColor(name), name, " ", createElement("b", formatNumber(count)));
  };
  return {
    controls: [renderRunSelect(), renderTotal(matching.length, run.findings.length, "finding")],
    filters: run.findings.length > 0 && data.harms.map(renderHarmToggle),
    body: [
      renderOverviewLinks(),
      parts.map(renderPart),
      !parts.length && renderPlaceholder(run.findings.length ? "Nothing matches." : "No failure, crash or timeout.")
    ],
    selection: parts.length ? ["finding", parts[0][1][0].id] : undefined
  };
}

function renderFindingDetail(finding) {
  const {run} = finding,
    [example] = finding.leaves;
  const testCount = new Set(finding.leaves.map(leaf => leaf.test)).size;
  const getRank = leaf => Number(!isLeading(leaf.cells[run.index]));
  return [
    createElement("h2", finding.title),
    createElement(
      "p",
      renderFindingBadges(finding),
      `${formatCount(finding.leaves.length, "failure")} in ${formatCount(testCount, "test")}${formatRunSuffix(run)}`
    ),
    createElement("p", createElement("b", "Example: "), renderLeafLink(example, example.name)),
    renderFailure(example, run, true),
    finding.leaves.length > 1 &&
      renderSection(
        "All failures of this finding",
        renderLeafTable(
          [...finding.leaves].sort((a, b) => getRank(a) - getRank(b)),
          leaf => leaf.name
        )
      )
  ];
}
