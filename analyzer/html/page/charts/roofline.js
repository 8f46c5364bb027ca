// Operators' speed against their work for each byte, under the limits of the processor.

/** `roofs` are {flops, bytes} a second, either of which may be null. */
function rooflineChart(operators, roofs, {weight, describe}) {
  const categories = [...new Set(largestFirst(operators, weight).map(row => row.category))];
  const colourOf = category => series(categories.indexOf(category));
  return [
    legend(categories.map(category => ({colour: colourOf(category), label: category ?? 'other'}))),
    chart('roofline', (node, width) => {
      const [height, left, bottom] = [340, 92, 40];
      const ridges = roofs.filter(roof => roof.flops && roof.bytes).map(roof => roof.flops / roof.bytes);
      const padded = values => [d3.min(values) / 2.5, d3.max(values) * 2.5];
      const x = d3
        .scaleLog()
        .domain(padded([...operators.map(row => row.flops_per_byte), ...ridges]))
        .range([left, width - 12]);
      const y = d3
        .scaleLog()
        .domain(padded([...operators.map(row => row.flops_per_s), ...roofs.map(roof => roof.flops).filter(Boolean)]))
        .range([height - bottom, 8]);
      const ticks = (scale, format) => {
        const all = scale.ticks();
        const leading = digits => all.filter(tick => digits.includes(tick.toExponential(0)[0]));
        return new Map((leading('1').length > 2 ? leading('1') : leading('125')).map(tick => [tick, format(tick)]));
      };
      const svg = addSvg(node, width, height, 'Roofline');
      addAxis(
        svg,
        'left',
        y,
        ticks(
          y,
          tick =>
            `${d3
              .format('~s')(tick)
              .replace(/([a-zA-Z]?)$/, ' $1')}FLOP/s`,
        ),
        left,
        width - left - 12,
      );
      addAxis(svg, 'bottom', x, ticks(x, d3.format(',~r')), height - bottom, height - bottom - 8);
      svg
        .append('text')
        .attr('class', 'faint')
        .attr('x', (left + width) / 2)
        .attr('y', height - 4)
        .attr('text-anchor', 'middle')
        .text('FLOPs for each byte of inputs and outputs');
      for (const {flops, bytes} of roofs) {
        const speedAt = intensity => Math.min(flops ?? Infinity, bytes ? bytes * intensity : Infinity);
        const from = Math.max(x.domain()[0], bytes ? y.domain()[0] / bytes : 0);
        const to = flops ? x.domain()[1] : Math.min(x.domain()[1], y.domain()[1] / bytes);
        const corners = [from, ...(flops && bytes ? [flops / bytes] : []), to];
        svg
          .append('path')
          .attr('class', 'roof')
          .attr(
            'd',
            d3
              .line()
              .x(x)
              .y(intensity => y(speedAt(intensity)))(corners),
          );
        svg
          .append('text')
          .attr('x', x(to) - 4)
          .attr('y', y(speedAt(to)) - 5)
          .attr('text-anchor', 'end')
          .text(present([flops && human(flops, 'FLOP/s'), bytes && human(bytes, 'bytes/s')]).join(', '));
      }
      const radius = d3
        .scaleSqrt()
        .domain([0, d3.max(operators, weight) || 1])
        .range([3, 14]);
      const marks = svg
        .append('g')
        .selectAll('circle')
        .data(largestFirst(operators, weight))
        .join('circle')
        .attr('class', 'dot')
        .attr('cx', row => x(row.flops_per_byte))
        .attr('cy', row => y(row.flops_per_s))
        .attr('r', row => radius(weight(row) ?? 0))
        .style('fill', row => colourOf(row.category));
      explore(svg, marks, describe);
    }),
  ];
}
