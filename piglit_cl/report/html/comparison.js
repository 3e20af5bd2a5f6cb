// The runs on display and the changes between them. data.py supplies the table of status changes.

// The runs on display, and the tests and leaves that they have.
let runs, currentFirst, tests, leaves;

// The counterpart of changes.compare_accuracy.
function compareAccuracy(old, cell) {
  if (!old.has_comparable_error || !cell.has_comparable_error || old.values !== cell.values) return null;
  const before = old.worst_ulp,
    after = cell.worst_ulp;
  if (Math.abs(after - before) <= data.ulp_change_threshold * Math.max(1, Math.min(before, after))) return null;
  return [after > before ? "less accurate" : "more accurate", `${formatUlps(before)} -> ${formatUlps(after)} ulp`];
}

// Leaves share their stored cells, so a cell with a change is a copy.
function compareCell(leaf, run) {
  const cell = leaf.storedCells[run.index];
  if (!run.base) return cell;
  const old = leaf.storedCells[run.base.index];
  const [change, transition] =
    data.transitions[old.state][cell.state] ??
    (run.input_key === run.base.input_key ? compareAccuracy(old, cell) : null) ??
    [];
  return change ? {...cell, change, transition, worse: changes.get(change).bad} : cell;
}

// Displays only `before` and `after`. Without them, it displays every run, compared with its reference.
function selectPair(before, after) {
  runs = after ? [before, after] : allRuns;
  for (const run of allRuns) run.base = !after ? allRuns[run.reference] : run === after ? before : undefined;
  // A run is current unless it is the base of another.
  for (const run of runs) run.current = !runs.some(other => other.base === run);
  currentFirst = [...runs.filter(run => run.current), ...runs.filter(run => !run.current).reverse()];
  for (const test of allTests) {
    for (const leaf of test.allLeaves) leaf.cells = allRuns.map(run => compareCell(leaf, run));
    test.leaves = test.allLeaves.filter(leaf => getCells(leaf).some(cell => cell.status || cell.verdict));
  }
  tests = allTests.filter(test => test.leaves.length);
  leaves = tests.flatMap(test => test.leaves);
  for (const run of runs) {
    run.counts = new Map();
    for (const leaf of leaves) {
      const {status, change, verdict} = leaf.cells[run.index];
      for (const word of [status, change, verdict]) if (word) run.counts.set(word, (run.counts.get(word) ?? 0) + 1);
    }
  }
}

const getCells = leaf => runs.map(run => leaf.cells[run.index]);
const getCaveats = run => (run.base ? run.caveats[run.base.index] : run.unpaired_caveat ? [run.unpaired_caveat] : []);

function sumCounts(run, words, predicate) {
  return words.filter(predicate).reduce((sum, word) => sum + (run.counts.get(word.name) ?? 0), 0);
}

// The rule of `summary console -d`.
function hasDifference(leaf) {
  const cells = getCells(leaf);
  return cells.some(cell => cell.change || (cell.status ?? "notrun") !== (cells[0].status ?? "notrun"));
}
