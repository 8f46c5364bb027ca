// A colour for each row in each column.

/** `spec.value(row, column)` is null where there is nothing; `spec.range` is that of the colours. */
function heatMap(title, rows, columns, spec) {
  const shade = share =>
    isDark() ? d3.interpolateInferno(0.12 + 0.8 * share) : d3.interpolateYlOrRd(0.02 + 0.95 * share);
  const [low, high] = spec.range;
  const shareOf = d3
    .scaleLinear()
    .domain([low, high > low ? high : low + 1])
    .clamp(true);
  const ramp = h('i.ramp');
  return [
    h('p.legend', h('span.key', spec.format(low), ramp, `${spec.format(high)} or more`)),
    chart('heat', (node, width) => {
      const pitch = rows.length > 24 ? 13 : 19;
      const {left, labelOf} = fitLabels(rows, spec.label, width * 0.25);
      ramp.style.background = `linear-gradient(to right,${d3
        .range(9)
        .map(at => shade(at / 8))
        .join()})`;
      const slot = Math.min((width - left) / columns.length, 90);
      const svg = addSvg(node, width, rows.length * pitch + 22, title);
      svg
        .append('g')
        .selectAll('text')
        .data(rows)
        .join('text')
        .attr('x', left - 8)
        .attr('y', (_, index) => (index + 0.5) * pitch)
        .attr('dy', '0.35em')
        .attr('text-anchor', 'end')
        .text(labelOf);
      const every = Math.ceil(((d3.max(columns, column => spec.heading(column).length) + 2) * LETTER_WIDTH) / slot);
      addAxis(
        svg,
        'bottom',
        d3.scaleLinear().range([left, left + slot]),
        new Map(
          columns.map((column, index) => [index + 0.5, spec.heading(column)]).filter((_, index) => index % every === 0),
        ),
        rows.length * pitch,
        0,
      );
      const cells = rows.flatMap((row, down) =>
        columns.map((column, across) => ({row, column, down, across, value: spec.value(row, column)})),
      );
      const marks = svg
        .append('g')
        .selectAll('rect')
        .data(cells)
        .join('rect')
        .attr('class', 'cell')
        .attr('x', cell => left + cell.across * slot)
        .attr('y', cell => cell.down * pitch)
        .attr('width', slot - (slot > 6 ? 1 : 0))
        .attr('height', pitch - 1)
        .attr('fill', cell => (cell.value === null ? 'transparent' : shade(shareOf(cell.value))));
      explore(svg, marks, cell => spec.describe(cell.row, cell.column), null, columns.length);
    }),
  ];
}
