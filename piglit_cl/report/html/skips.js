// The skips tab: skipped results grouped by reason.

// Returns a map from each reason to its leaves, with the most frequent reason first.
function groupSkips(run, predicate = () => true) {
  const getReason = leaf => leaf.cells[run.index].message?.split("\n")[0] || "no reason was recorded";
  const skipped = leaves.filter(leaf => leaf.cells[run.index].status === "skip" && predicate(leaf, getReason(leaf)));
  return new Map(
    [...groupBy(skipped, getReason)].sort((a, b) => b[1].length - a[1].length || compareNaturally(a[0], b[0]))
  );
}

function groupMatchingSkips() {
  const matches = createSearchMatcher();
  return groupSkips(getFocusedRun(), (leaf, reason) => matchesDifferenceFilter(leaf) && matches(reason, leaf.name));
}

function formatSkipCounts(group) {
  return `${formatCount(group.length, "result")} in ${formatCount(new Set(group.map(leaf => leaf.test)).size, "test")}`;
}

function renderSkips() {
  const groups = [...groupMatchingSkips()],
    reasonCount = groupSkips(getFocusedRun()).size;
  const renderLine = ([reason, group]) =>
    renderLink(
      "a.line.spread",
      {reason},
      createElement("span.title", reason),
      createElement("span.nowrap.muted", formatSkipCounts(group))
    );
  return {
    controls: [renderRunSelect(), renderTotal(groups.length, reasonCount, "reason")],
    body: groups.length
      ? appendPage(createElement("div"), groups, 200, renderLine, ([reason]) => isSelected("reason", reason))
      : renderPlaceholder(reasonCount ? "Nothing matches." : "Nothing was skipped."),
    selection: groups.length ? ["reason", groups[0][0]] : undefined
  };
}

function renderSkipDetail(reason) {
  const run = getFocusedRun(),
    group = groupMatchingSkips().get(reason) ?? groupSkips(run).get(reason);
  if (!group) return undefined;
  const renderTest = ([test, skipped]) =>
    createElement(
      "div.entry",
      renderLink("a", {test: test.name}, test.name),
      createElement("div.muted", formatList(skipped.map(leaf => leaf.subtest).sort(compareNaturally), 12))
    );
  return [
    createElement("h2", `Skipped: ${reason}`),
    createElement("p", formatSkipCounts(group), formatRunSuffix(run)),
    appendPage(createElement("div"), [...groupBy(group, leaf => leaf.test)], 100, renderTest)
  ];
}
