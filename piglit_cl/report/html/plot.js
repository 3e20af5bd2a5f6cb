// Plots a function's ULP error and its bound: as a curve over the inputs, or as a bar if the run has no curve.

const WIDTH = 640,
  HEIGHT = 210,
  LEFT = 56,
  RIGHT = 24,
  TOP = 18,
  BOTTOM = 38;

function createSvgElement(tag, attributes, ...children) {
  return populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const renderLabel = (x, y, anchor, ...text) => createSvgElement("text", {x, y, "text-anchor": anchor}, text);
const isNegative = x => x < 0 || Object.is(x, -0);
const getBucketKey = x => (Object.is(x, -0) ? "-0" : String(x));

function formatPowerOfTwo(x, formatExponent = exponent => `^${exponent}`) {
  const sign = isNegative(x) ? "−" : "",
    exponent = Math.round(Math.log2(Math.abs(x)));
  if (x === 0) return [sign, "0"];
  return exponent >= 0 && exponent < 10
    ? [sign, String(Math.abs(x))]
    : [sign, "2", formatExponent(String(exponent).replace("-", "−"))];
}

// Linear up to a few ULPs. Beyond that it is doubly logarithmic, so that one huge error does not flatten the bound.
function createErrorScale(maximum) {
  if (maximum <= 20) {
    const step = [0.1, 0.25, 0.5, 1, 2, 5].find(step => maximum / step <= 5),
      top = Math.max(maximum, 0.4) * 1.12;
    return {getFraction: ulp => ulp / top, ticks: Array.from({length: Math.floor(top / step) + 1}, (_, n) => n * step)};
  }
  const compress = ulp => Math.log1p(Math.log10(1 + ulp));
  const ticks = [0, ...[0, 1, 2, 4, 8, 16, 32, 64, 128, 256].map(exponent => 10 ** exponent)];
  return {
    getFraction: ulp => compress(ulp) / compress(maximum) / 1.08,
    ticks: ticks.filter(ulp => ulp <= maximum),
    log: true
  };
}

// Keeps each tick that is at least `distance` from every earlier tick that was kept.
function removeOverlappingTicks(ticks, distance) {
  const kept = [];
  for (const tick of ticks)
    if (kept.every(other => Math.abs(other.position - tick.position) >= distance)) kept.push(tick);
  return kept;
}

// Returns the first floating-point argument of the worst case, or NaN.
const parseWorstArgument = cell => Number(cell.worst_input?.match(/-?\d[\d.]*(e[-+]?\d+)?(?= \(0x)/)?.[0]);

function formatArgument(x) {
  const isPlain = x === 0 || (Math.abs(x) >= 1e-3 && Math.abs(x) < 1e5);
  return (isPlain ? String(Number(x.toPrecision(3))) : x.toExponential(1).replace("e+", "e")).replaceAll("-", "−");
}

// All input buckets have the same width, so the resolution is highest for the binades near 1.
function renderCurves(series, y) {
  const starts = new Map(series.flatMap(({cell}) => cell.curve.map(([x]) => [getBucketKey(x), x])));
  const sorted = [...starts.values()].sort((a, b) => a - b || isNegative(b) - isNegative(a));
  const bucketIndexes = new Map(sorted.map((x, index) => [getBucketKey(x), index]));
  const step = (WIDTH - LEFT - RIGHT) / sorted.length,
    getLeftEdge = x => LEFT + bucketIndexes.get(getBucketKey(x)) * step;
  const markers = series.flatMap(({run, worst}) => {
    const x = parseWorstArgument(worst),
      sameSign = sorted.filter(start => isNegative(start) === isNegative(x)).sort((a, b) => Math.abs(a) - Math.abs(b));
    const start = sameSign.findLast(start => Math.abs(start) <= Math.abs(x));
    return start === undefined || !worst.worst_ulp
      ? []
      : [{run, x, ulp: worst.worst_ulp, position: getLeftEdge(start) + step / 2}];
  });
  const formatExponent = text => createSvgElement("tspan", {dy: -5, "font-size": 9}, text);
  // In order of priority: the worst cases, then 0, then 1 and -1.
  const ticks = [
    ...markers.map(({position, x}) => ({position, text: formatArgument(x), isWorst: true})),
    ...[...sorted]
      .sort((a, b) => (b === 0) - (a === 0) || (Math.abs(b) === 1) - (Math.abs(a) === 1))
      .map(x => ({
        position: getLeftEdge(x) + (isNegative(x) ? step : 0),
        text: formatPowerOfTwo(x || 0, formatExponent)
      }))
  ];
  return [
    removeOverlappingTicks(ticks, 48).map(({position, text, isWorst}) =>
      createSvgElement(
        "g",
        {class: isWorst ? "x-tick worst-tick" : "x-tick"},
        createSvgElement("path", {class: "grid", d: `M${position} ${TOP}V${y(0) + 4}`}),
        renderLabel(position, y(0) + 18, "middle", text)
      )
    ),
    renderLabel((LEFT + WIDTH) / 2, HEIGHT - 3, "middle", "first argument"),
    series.map(({run, cell}) => {
      const points = cell.curve
        .map(([x, ulp]) => ({x, ulp, position: getLeftEdge(x)}))
        .sort((a, b) => a.position - b.position);
      const d = points.map(
        ({position, ulp}, n) =>
          `${n && position - points[n - 1].position < step * 1.5 ? "L" : "M"}${position} ${y(ulp)}h${step}`
      );
      return createSvgElement(
        "g",
        {class: `run${run.index % 6}`},
        createSvgElement("path", {class: run.current ? "curve" : "curve earlier", d: d.join("")}),
        points.map(({x, ulp, position}) =>
          createSvgElement(
            "circle",
            {
              class: cell.problem && ulp > cell.bound_ulp ? "point over" : "point",
              cx: position + step / 2,
              cy: y(ulp),
              r: 3
            },
            createSvgElement(
              "title",
              {},
              `${run.label}: ${formatUlps(ulp)} ulp for inputs from ${formatPowerOfTwo(x).join("")}`
            )
          )
        )
      );
    }),
    markers.map(({run, position, ulp}) =>
      createSvgElement("circle", {class: `marker run${run.index % 6}`, cx: position, cy: y(ulp), r: 5})
    )
  ];
}

function renderWorstErrorBars(series, y) {
  const step = (WIDTH - LEFT - RIGHT) / series.length;
  return [
    series.map(({run, worst: {worst_ulp: ulp}}, n) => {
      const middle = LEFT + (n + 0.5) * step;
      return [
        createSvgElement("rect", {
          class: `worst run${run.index % 6}`,
          x: middle - 20,
          width: 40,
          y: y(ulp),
          height: y(0) - y(ulp)
        }),
        renderLabel(middle, y(0) + 16, "middle", formatUlps(ulp))
      ];
    }),
    renderLabel((LEFT + WIDTH) / 2, HEIGHT - 3, "middle", "worst error only: no curve was recorded")
  ];
}

// Lists the failures and larger errors that the plot omits: other widths, and wrong infinities, NaNs and zeros.
function renderUnplottedResults(group, run, plotted) {
  const failed = group.filter(leaf => leaf.cells[run.index].problem),
    largest = findLargestError(group, run);
  const error = largest.cells[run.index].worst_ulp,
    failure = failed.length > 0 && findWorstLeaf(failed, run);
  return [
    error > plotted.worst_ulp * 1.01 &&
      createElement("div.aside", "Larger in ", renderLeafLink(largest, largest.subtest), `: ${formatUlps(error)} ulp`),
    failure &&
      createElement(
        "div.aside",
        renderBadge("fail", `${failed.length} failed`),
        renderLeafLink(failure, failure.subtest),
        !(error > plotted.bound_ulp) && [" ", createElement("span.code", summarizeMessage(failure.cells[run.index]))]
      )
  ];
}

// Returns for each run with measurements the `cell` that has the curve, and the leaf and cell of the `worst` case.
function buildSeries(group, preferred) {
  return currentFirst.flatMap(run => {
    const worstLeaf = preferred && isMeasured(preferred.cells[run.index]) ? preferred : findLargestError(group, run);
    if (!worstLeaf) return [];
    const worst = worstLeaf.cells[run.index];
    const cell = [worst, ...group.map(leaf => leaf.cells[run.index])].find(cell => cell.curve?.length) ?? worst;
    return [{run, cell, worstLeaf, worst}];
  });
}

function renderErrorAxis(scale, y, worstErrors) {
  const ticks = [...worstErrors.map(ulp => ({ulp, isWorst: true})), ...scale.ticks.map(ulp => ({ulp}))];
  return removeOverlappingTicks(
    ticks.map(tick => ({...tick, position: y(tick.ulp)})),
    13
  ).map(({ulp, position, isWorst}) =>
    createSvgElement(
      "g",
      {class: isWorst ? "y-tick worst-tick" : "y-tick"},
      createSvgElement("path", {class: "grid", d: `M${LEFT} ${position}H${WIDTH - RIGHT}`}),
      renderLabel(LEFT - 6, position + 4, "end", formatUlps(ulp))
    )
  );
}

// `group` is the leaves of one function and type. The curve is that of its scalar subtest.
// The marked worst case is that of `preferred`, whose values the caller shows, or else that of `group`.
function renderPlot(title, group, preferred) {
  const series = buildSeries(group, preferred),
    withCurves = series.filter(({cell}) => cell.curve?.length);
  const worstErrors = series.map(({worst}) => worst.worst_ulp);
  const cells = series.flatMap(({cell, worst}) => [cell, worst]);
  // A bound is drawn only if it applies to everything in the plot.
  const bounds = cells.every(cell => cell.bound_ulp !== undefined)
    ? [...new Set(cells.map(cell => cell.bound_ulp))]
    : [];
  const curveErrors = withCurves.flatMap(({cell}) => cell.curve.map(point => point[1]));
  const scale = createErrorScale(Math.max(...curveErrors, ...worstErrors, ...bounds));
  const y = ulp => HEIGHT - BOTTOM - scale.getFraction(ulp) * (HEIGHT - BOTTOM - TOP);
  const boundTexts = [...new Set(series.map(({cell}) => cell.bound).filter(Boolean))].join("; ");
  const renderLegend = ({run, cell, worst, worstLeaf}) =>
    createElement(
      "div.legend",
      renderSwatch(run),
      `${run.label}: worst ${worst.problem ? "finite " : ""}error ${formatUlps(worst.worst_ulp)} ulp, in `,
      renderLeafLink(worstLeaf, worstLeaf.subtest),
      withCurves.length > 0 && !cell.curve?.length && createElement("span.muted", " (no curve recorded)"),
      worstLeaf !== preferred && createElement("div.aside", renderWorstCase(worst)),
      renderUnplottedResults(group, run, worst)
    );
  return createElement(
    "figure",
    createElement("figcaption", createElement("b", title), boundTexts && ` · bound: ${boundTexts}`),
    createSvgElement(
      "svg",
      {viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Error in ULPs of ${title}`},
      renderLabel(0, 10, "start", scale.log ? "ulp (compressed scale)" : "ulp"),
      withCurves.length > 0 && renderLabel(WIDTH - RIGHT, 10, "end", "line: scalar results · ring: worst case"),
      renderErrorAxis(scale, y, worstErrors),
      withCurves.length ? renderCurves(withCurves, y) : renderWorstErrorBars(series, y),
      bounds.map(ulp =>
        createSvgElement(
          "g",
          {class: "bound"},
          createSvgElement("path", {d: `M${LEFT} ${y(ulp)}H${WIDTH - RIGHT}`}),
          renderLabel(WIDTH - RIGHT, y(ulp) - 4, "end", `bound ${formatUlps(ulp)}`)
        )
      )
    ),
    cells.some(cell => cell.has_absolute_bound) &&
      createElement(
        "p.muted",
        "The bound has an absolute term, so a legal result near zero can have any error in ULPs."
      ),
    series.map(renderLegend)
  );
}
