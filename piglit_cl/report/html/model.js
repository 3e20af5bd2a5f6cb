"use strict";
// Builds the object graph from the JSON of data.py.
// A test has leaves (its subtests, or itself), and a leaf has a cell for each run.

const data = JSON.parse(document.getElementById("data").textContent);
const {runs: allRuns, tests: allTests} = data;
const indexByName = list => new Map(list.map(item => [item.name, item]));
const statuses = indexByName(data.statuses),
  changes = indexByName(data.changes),
  verdicts = indexByName(data.verdicts);
const compareNaturally = new Intl.Collator("en", {numeric: true}).compare;
const findRun = label => allRuns.find(run => run.label === label);

for (const cell of data.cells) {
  cell.problem = Boolean(statuses.get(cell.status)?.problem);
  cell.unexpected = verdicts.get(cell.verdict)?.success === false;
}

for (const test of allTests) {
  test.allLeaves = test.rows.map(([subtest, ...indexes]) => ({
    test,
    subtest,
    name: subtest ? `${test.name}@${subtest}` : test.name,
    storedCells: indexes.map(index => data.cells[index])
  }));
}
const testsByName = indexByName(allTests),
  leavesByName = indexByName(allTests.flatMap(test => test.allLeaves));

allRuns.forEach((run, index) => {
  run.index = index;
  run.findingsByLeaf = new Map();
  for (const finding of run.findings) {
    finding.run = run;
    finding.leaves = finding.failures.map(name => leavesByName.get(name));
    for (const leaf of finding.leaves) run.findingsByLeaf.set(leaf, finding);
  }
});

function getSortedLeaves(test) {
  return [...test.leaves].sort((a, b) => compareNaturally(a.subtest, b.subtest));
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (groups.has(name)) groups.get(name).push(item);
    else groups.set(name, [item]);
  }
  return groups;
}

// The matcher requires every word of `query`. As in piglit, "/" is equivalent to "@".
function createMatcher(query) {
  const words = query.toLowerCase().replaceAll("/", "@").split(/\s+/).filter(Boolean);
  return (...texts) => {
    if (!words.length) return true;
    const normalized = texts.join("\n").toLowerCase().replaceAll("/", "@");
    return words.every(word => normalized.includes(word));
  };
}
