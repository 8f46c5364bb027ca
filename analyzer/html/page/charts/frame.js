// What all charts share: their size, axes, tooltips and keys.

const LETTER_WIDTH = 7;

const isDark = () => document.documentElement.dataset.theme === 'dark';

function series(index) {
  return `var(--series-${index % 10})`;
}

/** `draw(node, width)` runs once the node is in the page, and again whenever its width changes. */
function chart(kind, draw) {
  return Object.assign(h('div.chart', {'data-chart': kind}), {draw});
}

function drawCharts(root, again = false) {
  for (const node of root.querySelectorAll('.chart')) {
    const width = node.clientWidth;
    if (width === 0 || (width === node.drawnWidth && !again)) continue;
    node.drawnWidth = width;
    node.replaceChildren();
    node.draw(node, width);
  }
}

function addSvg(node, width, height, label) {
  return d3.select(node).append('svg').attr('width', width).attr('height', height).attr('aria-label', label);
}

/** Cuts the rows' labels to a width, as they would be in bold. Gives them, and where the plot beside them begins. */
function fitLabels(rows, label, room) {
  const pen = document.createElement('canvas').getContext('2d');
  pen.font = '700 12px system-ui, sans-serif';
  const labels = new Map(
    rows.map(row => {
      let text = shortened(label(row), Math.ceil(room / 4));
      for (let letters = text.length; letters > 4 && pen.measureText(text).width > room; )
        text = shortened(label(row), --letters);
      return [row, text];
    }),
  );
  return {
    left: d3.max([...labels.values()], text => pen.measureText(text).width) + 10,
    labelOf: row => labels.get(row),
  };
}

/** With a line across the plot at each tick. `ticks` maps values to labels. */
function addAxis(svg, side, scale, ticks, at, length) {
  const axis = (side === 'left' ? d3.axisLeft : d3.axisBottom)(scale)
    .tickValues([...ticks.keys()])
    .tickFormat(value => ticks.get(value))
    .tickSize(-length)
    .tickPadding(6);
  svg
    .append('g')
    .attr('class', 'axis')
    .attr('transform', side === 'left' ? `translate(${at},0)` : `translate(0,${at})`)
    .call(axis);
}

function linearTicks(scale, spacing, unit) {
  const [from, to] = scale.range();
  return ticksOf(...scale.domain(), Math.max(Math.floor(Math.abs(to - from) / spacing), 2), unit);
}

function showTip(x, y, [title, pairs]) {
  const tip = fill(document.getElementById('tip'), h('strong', shortened(title, 400)), facts(pairs));
  tip.hidden = false;
  const fits = (at, length, room) => (at + length + 24 < room ? at + 14 : Math.max(at - length - 14, 4));
  tip.style.left = `${fits(x, tip.offsetWidth, innerWidth)}px`;
  tip.style.top = `${fits(y, tip.offsetHeight, innerHeight)}px`;
}

function hideTip() {
  document.getElementById('tip').hidden = true;
}

/**
 * Lets the pointer and the arrow keys visit the marks. `describe` gives a mark's title and facts, and Enter or a click
 * calls `activate`. In a grid of `stride` columns, up and down move by rows.
 */
function explore(svg, marks, describe, activate, stride = 1) {
  const nodes = marks.nodes();
  let at = -1;
  const visit = (index, x, y) => {
    nodes[at]?.classList.remove('current');
    at = index;
    nodes[at].classList.add('current');
    if (x === undefined) nodes[at].scrollIntoView({block: 'nearest'});
    const box = nodes[at].getBoundingClientRect();
    showTip(x ?? box.left + box.width / 2, y ?? box.bottom - 8, describe(nodes[at].__data__));
  };
  const leave = () => {
    nodes[at]?.classList.remove('current');
    hideTip();
  };
  marks
    .classed('mark', true)
    .classed('active', Boolean(activate))
    .on('mousemove', (_, index) => visit(index, d3.event.clientX, d3.event.clientY))
    .on('mouseleave', leave)
    .on('click', mark => activate?.(mark));
  svg
    .attr('tabindex', 0)
    .attr('role', 'application')
    .on('blur', leave)
    .on('keydown', () => {
      const {key} = d3.event;
      const move = {ArrowRight: 1, ArrowLeft: -1, ArrowDown: stride, ArrowUp: -stride}[key];
      if (move && nodes.length > 0) visit(at < 0 ? 0 : nodes[at + move] ? at + move : at);
      else if (key === 'Enter' && at >= 0) activate?.(nodes[at].__data__);
      else if (key === 'Escape') leave();
      else return;
      d3.event.preventDefault();
    });
}

/** The same name gets the same colour everywhere, whatever numbers it holds. */
function paleColour(name, isThin = false) {
  let hash = 7;
  for (const letter of name.replace(/\d+/g, '').slice(0, 200)) hash = (hash * 31 + letter.codePointAt(0)) % 65521;
  return `hsl(${(hash * 47) % 360}, 58%, ${isThin ? 50 : 72 + (hash % 3) * 4}%)`;
}
