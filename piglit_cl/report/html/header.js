// The page header: a one-line summary of each current run, its caveats, the table of runs, and the choice of pair.

function renderHeadline(run) {
  const problems = sumCounts(run, data.statuses, status => status.problem);
  const notRun = run.counts.get("notrun") ?? 0,
    ran = problems + (run.counts.get("pass") ?? 0);
  const unexpected = sumCounts(run, data.verdicts, verdict => !verdict.success);
  const changed = data.changes.filter(change => run.counts.has(change.name) && (change.bad || change.name === "fix"));
  const sentences = [];
  if (run.gated) sentences.push(unexpected ? formatCount(unexpected, "unexpected result") : "No unexpected results");
  if (run.base) {
    const words = changed.map(change => formatCount(run.counts.get(change.name), change.name, change.plural));
    if (!changed.some(change => change.bad)) words.unshift("nothing got worse");
    sentences.push(`Against ${run.base.label}: ${words.join(", ")}`);
  }
  sentences.push(
    !ran
      ? "Nothing ran"
      : problems
        ? `${formatNumber(problems)} of ${formatCount(ran, "result")} failed`
        : `${formatCount(ran, "result")} passed and none failed`
  );
  if (notRun) sentences.push(`${formatNumber(notRun)} did not run`);
  const hasRegression = changed.some(change => getColorClass(change.name) === "bad");
  const bad = !ran || unexpected || hasRegression || (problems && !run.gated && !run.base);
  const hasWarning = notRun || changed.some(change => change.bad) || (problems && !run.gated);
  return createElement(
    `p.headline.${bad ? "bad" : hasWarning ? "warn" : "good"}`,
    createElement("b", `${run.label}: `),
    `${sentences.join(". ")}.`
  );
}

function flattenInfo(info, prefix = "") {
  return Object.entries(info).flatMap(([key, value]) =>
    value?.constructor === Object
      ? flattenInfo(value, `${prefix}${key}.`)
      : value === null || value === ""
        ? []
        : [[prefix + key, typeof value === "string" ? value : JSON.stringify(value)]]
  );
}

// The keys of `run.info` that the header shows, each with the prefix of its value.
const HEADER_FIELDS = [
  ["device", ""],
  ["driver", "driver "],
  ["platform", ""],
  ["tested_version", "OpenCL "],
  ["seed", "seed "],
  ["depth", "depth "],
  ["max_values", "max values "],
  ["suite_version", "suite "]
];

function renderRunRow(run) {
  const fields = HEADER_FIELDS.filter(([key]) => run.info[key] !== undefined).map(([key, prefix]) =>
    createElement(run.base && run.base.info[key] !== run.info[key] ? "mark" : "span", prefix + run.info[key])
  );
  const present = data.statuses.filter(status => run.counts.has(status.name));
  present.sort((a, b) => (b.name === "pass") - (a.name === "pass"));
  return createElement(
    "tr",
    createElement("th", renderSwatch(run), renderLink("a", {info: run.label}, {title: "Show all settings"}, run.label)),
    createElement(
      "td.clip",
      fields.map((field, index) => [index && " · ", field])
    ),
    createElement(
      "td",
      present.map(({name}) => renderBadge(name, `${formatNumber(run.counts.get(name))} ${name}`))
    )
  );
}

// Only the table scrolls, so that no warning is hidden.
function renderHeader() {
  const current = runs.filter(run => run.current);
  document.title = `${runs.map(run => run.label).join(", ")} - piglit-cl`;
  replaceContent(
    getElement("header"),
    current.map(renderHeadline),
    current.flatMap(getCaveats).map(text => createElement("p.caveat", text)),
    createElement("div.runs", createElement("table", runs.map(renderRunRow)))
  );
}

function renderPairControls() {
  // Two runs that are compared by default need no option for "every run".
  const isDefaultPair = allRuns.length === 2 && allRuns[1].reference === 0;
  const [before, after] = parameters.has("after") || isDefaultPair ? runs : [];
  const getUpdates = (before, after) => ({
    before: before?.label,
    after: after?.label,
    run: undefined,
    scope: undefined,
    // Findings and skip reasons belong to one run.
    ...((parameters.has("finding") || parameters.has("reason")) && {finding: undefined})
  });
  const findOther = (run, ...candidates) => candidates.find(other => other && other !== run);
  const chooseBefore = run => getUpdates(run, run && findOther(run, after, before, ...allRuns.toReversed()));
  const chooseAfter = run => getUpdates(run && findOther(run, before, after, allRuns[run.reference], ...allRuns), run);
  const renderRunChoice = (name, label, defaultText, selected, choose) => {
    const options = [...(isDefaultPair ? [] : [["", defaultText]]), ...allRuns.map(run => [run.label, run.label])];
    return renderSelect(name, label, options, selected?.label ?? "", value => choose(findRun(value)));
  };
  const change = ({target}) => navigate({diff: target.checked && "1"});
  return [
    "Compare",
    renderRunChoice("after", "Later run", "every run", after, chooseAfter),
    "against",
    renderRunChoice("before", "Earlier run", "its predecessor", before, chooseBefore),
    createElement(
      "label",
      createElement("input", {type: "checkbox", name: "diff", checked: parameters.has("diff") && "", change}),
      "Only differences"
    )
  ];
}

function renderRunDetail(run) {
  const started = run.start ? [["started", new Date(run.start * 1000).toUTCString()]] : [];
  return [
    createElement("h2", run.label),
    createElement(
      "table.facts",
      [...started, ["duration", `${formatNumber(Math.round(run.seconds))} s`], ...flattenInfo(run.info)].map(
        ([key, value]) =>
          createElement(
            "tr",
            createElement("th", key),
            createElement("td", value.includes("\n") ? createElement("pre", value) : value)
          )
      )
    )
  ];
}
