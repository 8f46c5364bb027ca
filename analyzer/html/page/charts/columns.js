// Charts of an amount over steps or time.

const PLOT = {left: 66, right: 16, top: 14, bottom: 22};

function addPlot(node, width, height, title, domain, top, unit) {
  const svg = addSvg(node, width, height, title);
  const x = d3
    .scaleLinear()
    .domain(domain)
    .range([PLOT.left, width - PLOT.right]);
  const y = d3
    .scaleLinear()
    .domain([0, top * 1.04 || 1])
    .range([height - PLOT.bottom, PLOT.top]);
  addAxis(svg, 'left', y, linearTicks(y, 40, unit), PLOT.left, width - PLOT.left - PLOT.right);
  return {svg, x, y};
}

/** A stretch of the plot for each row, from `from(row)` to `to(row)`, that the pointer can rest on. */
function addSlots({svg, x, y}, rows, from, to) {
  const marks = svg.append('g').selectAll('g').data(rows).join('g');
  marks
    .append('rect')
    .attr('class', 'backdrop')
    .attr('x', row => x(from(row)))
    .attr('y', PLOT.top)
    .attr('width', row => Math.max(x(to(row)) - x(from(row)), 1))
    .attr('height', y(0) - PLOT.top);
  return marks;
}

/**
 * Stacked columns of `spec.parts`. They stand side by side under `spec.label`, or with `spec.from` and `spec.to` on an
 * axis of time. `spec.cap` gives a line above a column, and `spec.top` cuts off those that would dwarf the rest.
 */
function columnChart(title, rows, spec) {
  const keys = spec.parts.filter(part => part.label && rows.some(row => part.value(row) > 0));
  return [
    keys.length > 0 && legend(keys),
    chart('columns', (node, width) => {
      const places = new Map(rows.map((row, index) => [row, index]));
      const {from = row => places.get(row), to = row => places.get(row) + 1} = spec;
      const heightOf = row =>
        Math.max(
          d3.sum(spec.parts, part => part.value(row)),
          spec.cap?.(row) ?? 0,
        );
      const top = Math.min(d3.max(rows, heightOf), spec.top ?? Infinity);
      const domain = spec.domain ?? [d3.min(rows, from), Math.max(d3.max(rows, to), spec.from ? 0 : 4)];
      const plot = addPlot(node, width, spec.height ?? 190, title, domain, top, spec.unit);
      const {svg, x, y} = plot;
      if (spec.from) {
        addAxis(svg, 'bottom', x, linearTicks(x, 110, 'ns'), y(0), 0);
      } else {
        const room = (d3.max(rows, row => spec.label(row).length) + 2) * LETTER_WIDTH;
        const every = Math.ceil(room / (x(1) - x(0)));
        addAxis(
          svg,
          'bottom',
          x,
          new Map(rows.filter((_, index) => index % every === 0).map(row => [from(row) + 0.5, spec.label(row)])),
          y(0),
          0,
        );
      }
      const marks = addSlots(plot, rows, from, to)
        .classed('flagged', row => spec.flag?.(row))
        .classed('cut-off', row => row.partial);
      marks.each(function (row) {
        const mark = d3.select(this);
        const slot = Math.max(x(to(row)) - x(from(row)), 1.5);
        const thickness = slot < 4 || spec.from ? slot : Math.min(slot * 0.8, 64);
        const left = x(from(row)) + (slot - thickness) / 2;
        const level = value => y(Math.min(value, top));
        let base = 0;
        for (const part of spec.parts.filter(each => each.value(row) > 0)) {
          const next = base + part.value(row);
          mark
            .append('rect')
            .attr('class', 'bar')
            .attr('x', left)
            .attr('width', thickness)
            .attr('y', level(next))
            .attr('height', level(base) - level(next))
            .style('--colour', part.colour);
          base = next;
        }
        if (spec.cap?.(row))
          mark
            .append('path')
            .attr('class', 'median')
            .attr('d', `M${left},${level(spec.cap(row))}h${thickness}`);
        if (heightOf(row) > top)
          mark
            .append('path')
            .attr('class', 'point')
            .attr('d', `M${left + thickness / 2 - 4},${y(top) - 3}l4,-7l4,7z`);
      });
      explore(svg, marks, spec.describe, spec.activate);
    }),
  ];
}

/** A level that goes from `before` to `level` between each row's `from` and `to`, with the most that it reached behind it. */
function levelChart(title, rows, {from, to, level, before = level, most, peak, domain, unit, describe}) {
  return chart('level', (node, width) => {
    const plot = addPlot(node, width, 170, title, domain, Math.max(d3.max(rows, most), peak?.value ?? 0), unit);
    const {svg, x, y} = plot;
    addAxis(svg, 'bottom', x, linearTicks(x, 110, 'ns'), y(0), 0);
    for (const [name, first, last] of [
      ['most', most, most],
      ['level', before, level],
    ]) {
      const points = rows.flatMap(row => [
        [from(row), first(row)],
        [to(row), last(row)],
      ]);
      svg
        .append('path')
        .attr('class', name)
        .attr(
          'd',
          d3
            .area()
            .x(point => x(point[0]))
            .y0(y(0))
            .y1(point => y(point[1]))(points),
        );
    }
    explore(svg, addSlots(plot, rows, from, to), describe);
    if (!peak) return;
    const [left, top] = [x(peak.at), y(peak.value)];
    const marker = svg.append('g').attr('class', 'peak');
    const isLate = left > width / 2;
    marker.append('path').attr('d', `M${left},${y(0)}V${top}`);
    marker.append('circle').attr('cx', left).attr('cy', top).attr('r', 3.5);
    marker
      .append('text')
      .attr('x', left + (isLate ? -8 : 8))
      .attr('y', top - 6)
      .attr('text-anchor', isLate ? 'end' : 'start')
      .text(`peak ${human(peak.value, unit)} at ${time(peak.at)}`);
  });
}
