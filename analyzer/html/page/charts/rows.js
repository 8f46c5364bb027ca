// Charts with a named row for each thing: bars and boxes.

/** `spec` has label, end (the largest value in a row), figure, unit and describe, and perhaps flag and activate. */
function rowChart(kind, title, rows, spec, drawRow) {
  return chart(kind, (node, width) => {
    const pitch = spec.pitch ?? (rows.length > 24 ? 16 : 22);
    const {left, labelOf} = fitLabels(rows, spec.label, width * (spec.labelShare ?? 0.36));
    const height = rows.length * pitch;
    const x = d3
      .scaleLinear()
      .domain([0, d3.max(rows, spec.end) || 1])
      .range([left, width - 68]);
    const svg = addSvg(node, width, height + 22, title);
    addAxis(svg, 'bottom', x, linearTicks(x, 90, spec.unit), height, height);
    const marks = svg
      .append('g')
      .selectAll('g')
      .data(rows)
      .join('g')
      .attr('transform', (_, index) => `translate(0,${index * pitch})`)
      .classed('flagged', row => spec.flag?.(row));
    marks.append('rect').attr('class', 'backdrop').attr('width', width).attr('height', pitch);
    const addText = (at, text) =>
      marks
        .append('text')
        .attr('x', at)
        .attr('y', pitch / 2)
        .attr('dy', '0.35em')
        .attr('text-anchor', 'end')
        .text(text);
    addText(left - 8, labelOf);
    addText(width - 2, spec.figure);
    marks.each(function (row) {
      drawRow(d3.select(this), row, x, pitch);
    });
    explore(svg, marks, spec.describe, spec.activate);
  });
}

/** `spec.parts` are {value, colour, label}, stacked, or with `spec.paired` one under another. */
function barChart(title, rows, spec) {
  const values = row => spec.parts.map(part => part.value(row) ?? 0);
  const end = row => (spec.paired ? d3.max : d3.sum)(values(row));
  const keys = spec.parts.filter(part => part.label && rows.some(row => part.value(row) > 0));
  return [
    keys.length > 0 && legend(keys),
    rowChart('bars', title, rows, {end, figure: row => human(end(row), spec.unit), ...spec}, (mark, row, x, pitch) => {
      const height = (pitch - 6) / (spec.paired ? spec.parts.length : 1);
      let from = 0;
      values(row).forEach((value, index) => {
        mark
          .append('rect')
          .attr('class', 'bar')
          .attr('x', x(from))
          .attr('width', Math.max(x(value) - x(0), 0))
          .attr('y', 3 + (spec.paired ? index * height : 0))
          .attr('height', height)
          .style('--colour', spec.parts[index].colour);
        if (!spec.paired) from += value;
      });
    }),
  ];
}

/** One bar, split by `parts`, each {label, colour, amount}. */
function shareBar(parts, format) {
  const shown = parts.filter(part => part.amount > 0);
  const whole = d3.sum(shown, part => part.amount);
  const text = part => `${part.label} ${format(part.amount)} (${percent(part.amount / whole)})`;
  return [
    h(
      'div.shares',
      shown.map(part => h('i', {style: `flex:${part.amount / whole};background:${part.colour}`, title: text(part)})),
    ),
    legend(
      largestFirst(
        shown.filter(part => part.amount >= whole / 2000),
        part => part.amount,
      ).map(part => ({colour: part.colour, label: text(part)})),
    ),
  ];
}

/** By nearest rank, as the tables' percentiles are. */
const quantileOf = (sorted, share) => sorted[Math.max(Math.ceil(share * sorted.length) - 1, 0)];

/** Tukey's: whiskers reach the furthest values within one and a half boxes, and the rest are points. */
function boxOf(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const [low, median, high] = [0.25, 0.5, 0.75].map(share => quantileOf(sorted, share));
  const isNear = value => value >= low - 1.5 * (high - low) && value <= high + 1.5 * (high - low);
  const [from, to] = d3.extent(sorted.filter(isNear));
  return {
    low,
    median,
    high,
    from,
    to,
    points: sorted.filter(value => !isNear(value)),
    min: sorted[0],
    max: sorted.at(-1),
  };
}

/** Each row has a `box`. */
function boxChart(title, rows, spec) {
  // One stall must not flatten every box, so the furthest points are drawn at the edge.
  const edge = Math.min(
    d3.max(rows, row => row.box.max),
    2 * d3.max(rows, row => row.box.to),
  );
  return rowChart(
    'boxes',
    title,
    rows,
    {end: () => edge, figure: row => human(row.box.median, spec.unit), ...spec},
    (mark, {box}, x, pitch) => {
      const middle = pitch / 2;
      mark
        .append('path')
        .attr('class', 'whisker')
        .attr('d', `M${x(box.from)},${middle - 3}v6m0,-3H${x(box.to)}m0,-3v6`);
      mark
        .append('rect')
        .attr('class', 'box')
        .attr('x', x(box.low))
        .attr('width', x(box.high) - x(box.low))
        .attr('y', 3)
        .attr('height', pitch - 6);
      mark
        .append('path')
        .attr('class', 'median')
        .attr('d', `M${x(box.median)},2V${pitch - 2}`);
      for (const point of box.points.filter(value => value <= edge))
        mark.append('circle').attr('class', 'point').attr('cx', x(point)).attr('cy', middle).attr('r', 1.8);
      if (box.max > edge)
        mark
          .append('path')
          .attr('class', 'point')
          .attr('d', `M${x(edge)},${middle - 4}l6,4l-6,4z`);
    },
  );
}
