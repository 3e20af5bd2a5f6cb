// The worst error of each function and type, in each run.

const isMeasured = cell => typeof cell.worst_ulp === "number";
// The name of a sweep's subtest begins with a type: "float4 int4".
const getScalarType = leaf => leaf.subtest.match(/^[a-z]*/)[0];

// A test's leaves by type, for the types that some run measured.
function groupMeasuredLeaves(test) {
  if (!test.leaves.some(leaf => getCells(leaf).some(isMeasured))) return [];
  return [...groupBy(test.leaves, getScalarType)].filter(([, group]) =>
    group.some(leaf => getCells(leaf).some(isMeasured))
  );
}

function findLargestError(group, run) {
  const getError = leaf => leaf.cells[run.index].worst_ulp;
  return group
    .filter(leaf => isMeasured(leaf.cells[run.index]))
    .reduce((a, b) => (a && getError(a) >= getError(b) ? a : b), undefined);
}

// Returns the leaf whose accuracy change determined the change in its type's worst error, if there is one.
function findAccuracyChange(worst, worstBefore, run) {
  const hasIncreased = worst.cells[run.index].worst_ulp > worstBefore?.cells[run.base.index].worst_ulp;
  const [leaf, change] = hasIncreased ? [worst, "less accurate"] : [worstBefore, "more accurate"];
  return leaf?.cells[run.index].change === change ? leaf : undefined;
}

function buildAccuracyEntry(test, type, group) {
  const cells = runs.map(run => {
    const leaf = findLargestError(group, run),
      cell = leaf?.cells[run.index];
    const failures = group.filter(other => other.cells[run.index].problem),
      failed = failures.length ? findWorstLeaf(failures, run) : undefined;
    const changedLeaf =
      leaf && run.base && !failed ? findAccuracyChange(leaf, findLargestError(group, run.base), run) : undefined;
    const fraction = cell?.bound_ulp > 0 ? cell.worst_ulp / cell.bound_ulp : undefined;
    return {
      run,
      cell,
      fraction,
      failed,
      leaf: failed ?? changedLeaf ?? leaf,
      accuracyChange: changedLeaf?.cells[run.index]
    };
  });
  const [name, family = ""] = test.name.split("@").reverse();
  const priority = Math.max(
    ...cells.map(({run, failed, accuracyChange}) =>
      !run.current
        ? 0
        : failed?.cells[run.index].worse
          ? 4
          : accuracyChange?.worse
            ? 3
            : failed
              ? 2
              : accuracyChange
                ? 1
                : 0
    )
  );
  return {
    test,
    type,
    group,
    name,
    family,
    cells,
    priority,
    fraction: Math.max(...cells.map(({fraction}) => fraction ?? -1))
  };
}

// A failure that the worst error does not explain, such as a wrong NaN or sign of zero, shows its own values instead.
function renderErrorCell({run, cell, fraction, failed, leaf, accuracyChange}) {
  if (!leaf) return createElement("td.muted", "–");
  const failure = failed?.cells[run.index],
    isUnexplained = failure && !(fraction > 1);
  const explanation = isUnexplained ? summarizeMessage(failure, false) : cell.worst_ulp > 0 && cell.worst_input;
  return createElement(
    "td.error",
    renderLeafLink(
      leaf,
      !isUnexplained &&
        fraction !== undefined &&
        createElement(
          "div.bar",
          createElement(`span.${failure ? "bad" : "good"}`, {style: `width: ${Math.min(fraction, 1) * 100}%`})
        ),
      !isUnexplained &&
        createElement(cell.has_absolute_bound ? "span.muted" : "span", `${formatUlps(cell.worst_ulp)} ulp `),
      failure && renderBadge(failure.status),
      accuracyChange &&
        createElement(
          `span.badge.${getColorClass(accuracyChange.change)}`,
          {title: `${accuracyChange.change}: ${formatTransition(accuracyChange.transition)}`},
          accuracyChange.worse ? "worse" : "better"
        ),
      explanation && createElement("span.explanation.muted.code", removeBitPatterns(explanation))
    )
  );
}

function renderAccuracyRow({test, type, name, family, cells}) {
  const bounds = new Set(cells.map(({cell}) => cell?.bound).filter(Boolean));
  return createElement(
    "tr",
    createElement(
      "td",
      renderLink("a", {test: test.name}, createElement("span.muted", `${family} `), createElement("b", name))
    ),
    createElement("td", type),
    createElement("td.muted.bound-text", [...bounds].join("; ")),
    cells.map(renderErrorCell)
  );
}

// The values of the parameter "order". The first is the default.
const ACCURACY_ORDERS = [
  {
    name: "priority",
    text: "worse and failing first",
    compare: (a, b) =>
      b.priority - a.priority ||
      (b.family === "math") - (a.family === "math") ||
      Math.max(b.fraction, 1) - Math.max(a.fraction, 1)
  },
  {name: "fraction", text: "by fraction of the bound", compare: (a, b) => b.fraction - a.fraction},
  {name: "name", text: "by name", compare: () => 0}
];

function renderAccuracy() {
  const entries = tests.flatMap(test =>
    groupMeasuredLeaves(test).map(([type, group]) => buildAccuracyEntry(test, type, group))
  );
  if (!entries.length) return {body: renderPlaceholder("These runs measured no errors in ULPs.")};
  const order = ACCURACY_ORDERS.find(({name}) => name === parameters.get("order")) ?? ACCURACY_ORDERS[0];
  const matches = createSearchMatcher();
  const matching = entries
    .filter(entry => matches(`${entry.test.name}@${entry.type}`) && entry.group.some(matchesDifferenceFilter))
    .sort(order.compare);
  const headings = [
    ["Function", "Type", "Bound"].map(title => createElement("th", title)),
    runs.map(run => createElement("th", renderRunLabel(run) || "Worst error"))
  ];
  const isSelectedEntry = ({test, group}) => isSelected("test", test.name) || group.some(isSelectedLeaf);
  const orderOptions = ACCURACY_ORDERS.map(({name, text}) => [name, text]);
  return {
    controls: [
      renderSelect("order", "Order", orderOptions, order.name),
      renderTotal(matching.length, entries.length, "row")
    ],
    body: matching.length
      ? [
          createElement(
            "p.muted",
            "The worst error over all vector widths, and its input. The bar is its fraction of the bound."
          ),
          createElement(
            "table.errors",
            createElement("thead", createElement("tr", headings)),
            appendPage(createElement("tbody"), matching, 200, renderAccuracyRow, isSelectedEntry)
          )
        ]
      : renderPlaceholder("Nothing matches."),
    selection: matching.length ? ["test", matching[0].test.name] : undefined
  };
}
