// One step's spans on a canvas that zooms. Only the lines in view are drawn, so there may be very many.

function timelineChart(timeline, spans, sought) {
  const PITCH = 19;
  const MOST_HEIGHT = 30 * PITCH;
  const lines = timelineLines(spans);
  const search = h('input', {
    type: 'search',
    placeholder: 'Find a span',
    'aria-label': 'Search the timeline',
    value: sought,
    oninput: () => view.paint(),
  });
  const status = h('span.faint', {role: 'status'});
  const button = (label, action, title) => h('button', {onclick: action, title, 'aria-label': title}, label);
  let shown = [0, Math.max(timeline.duration_ns, 1)];
  let chosen = null; // {line, span}
  let view;

  function draw(node, width) {
    const whole = d3
      .scaleLinear()
      .domain([0, Math.max(timeline.duration_ns, 1)])
      .range([0, width]);
    let x = whole;
    const height = Math.min(lines.length * PITCH, MOST_HEIGHT);
    const ruler = addSvg(node, width, 20, 'Time since the step began');
    const canvas = h('canvas', {
      tabindex: 0,
      role: 'application',
      'aria-label': 'Timeline',
      width: width * devicePixelRatio,
      height: height * devicePixelRatio,
      style: `width:${width}px;height:${height}px`,
      onkeydown: onKey,
      onblur: hideTip,
      onmouseleave: () => {
        chosen = null;
        hideTip();
        paint();
      },
      onmousemove: onPointer,
      ondblclick: () => chosen && showSpan(chosen.span),
    });
    const scroller = h(
      'div.lines',
      {style: `height:${height}px`, onscroll: paint},
      h('div', {style: `height:${lines.length * PITCH}px`}, canvas),
    );
    node.append(scroller);
    const pen = canvas.getContext('2d');
    const colour = name => getComputedStyle(node).getPropertyValue(name);
    const [ink, rule, pale, grey, found, accent] = [
      '--ink',
      '--rule',
      '--pale',
      '--series-9',
      '--found',
      '--error',
    ].map(colour);
    const topOf = line => line * PITCH - scroller.scrollTop;

    // A plain wheel scrolls the page, as it does everywhere else.
    const zoom = d3
      .zoom()
      .extent([
        [0, 0],
        [width, height],
      ])
      .translateExtent([
        [0, 0],
        [width, height],
      ])
      .scaleExtent([1, Math.max(timeline.duration_ns / 200, 1)])
      .filter(() => (d3.event.type === 'wheel' ? d3.event.ctrlKey || d3.event.metaKey : !d3.event.button))
      .on('zoom', () => {
        x = d3.event.transform.rescaleX(whole);
        shown = x.domain();
        paint();
      });
    const surface = d3.select(canvas).call(zoom).on('dblclick.zoom', null);

    function show(from, to) {
      const factor = Math.max(1, Math.min(whole.domain()[1] / Math.max(to - from, 1), zoom.scaleExtent()[1]));
      const left = Math.max(0, Math.min(whole((from + to) / 2) * factor - width / 2, width * (factor - 1)));
      surface.call(zoom.transform, d3.zoomIdentity.translate(-left, 0).scale(factor));
    }
    const showSpan = span => show(span.start_ns - span.duration_ns * 0.1, endOf(span) + span.duration_ns * 0.1);
    const scaleBy = factor => surface.call(zoom.scaleBy, factor);
    const panBy = share => show(...shown.map(edge => edge + share * (shown[1] - shown[0])));

    function paintSpans(line, top, word) {
      let paintedTo = -Infinity;
      for (const span of line.spans) {
        const left = Math.max(x(span.start_ns), -2);
        const right = Math.min(Math.max(x(endOf(span)), x(span.start_ns) + 0.7), width + 2);
        if (left > width) break;
        span.label ??= spanLabel(span);
        const isFound = word && isSought(span, word);
        if (right < 0 || (right < paintedTo + 0.3 && !isFound)) continue;
        paintedTo = right;
        span.colours ??= [false, true].map(isThin => (span.count > 1 ? grey : paleColour(span.label, isThin)));
        pen.fillStyle = word ? (isFound ? found : pale) : span.colours[right - left < 5 ? 1 : 0];
        pen.fillRect(left, top + 1, right - left - (right - left > 4 ? 1 : 0), PITCH - 2);
        if (right - left < 32) continue;
        pen.fillStyle = '#15191f';
        pen.fillText(
          shortened(span.label, Math.floor((right - left - 8) / 6.2)),
          Math.max(left, 0) + 4,
          top + 13.5,
          right - left - 8,
        );
      }
    }

    function paintChosen({line, span}) {
      pen.strokeStyle = accent;
      pen.lineWidth = 1.5;
      const left = Math.max(x(span.start_ns), -4);
      pen.strokeRect(left, topOf(line) + 1, Math.max(Math.min(x(endOf(span)), width + 4) - left, 1), PITCH - 2);
      const heading = lines.findIndex(each => each.track && each.track === span.launch_track);
      if (heading < 0) return;
      let last = heading;
      while (lines[last + 1] && !lines[last + 1].track) ++last;
      const launch = span.start_ns - span.queued_ns;
      const call = lines.findLastIndex(
        (each, index) =>
          index > heading &&
          index <= last &&
          each.spans.some(other => other.start_ns <= launch && launch <= endOf(other)),
      );
      pen.beginPath();
      pen.moveTo(x(launch), topOf(Math.max(call, heading)) + PITCH / 2);
      pen.lineTo(x(span.start_ns), topOf(line) + PITCH / 2);
      pen.stroke();
    }

    function paint() {
      const ticks = linearTicks(x, 120, 'ns');
      ruler.selectAll('*').remove();
      ruler
        .selectAll('text')
        .data([...ticks].filter(([at]) => x(at) < width - 50))
        .join('text')
        .attr('class', 'faint')
        .attr('x', ([at]) => x(at) + 3)
        .attr('y', 13)
        .text(([, label]) => label);
      const word = search.value.trim().toLowerCase();
      const matches = word && `; ${counted(spans.filter(span => isSought(span, word)).length, 'match', 'es')}`;
      status.textContent = `${time(Math.round(shown[1] - shown[0]))} in view${matches}`;
      pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
      pen.clearRect(0, 0, width, height);
      pen.fillStyle = rule;
      for (const at of ticks.keys()) pen.fillRect(x(at), 0, 1, height);
      lines.forEach((line, index) => {
        const top = topOf(index);
        if (top < -PITCH || top > height) return;
        pen.font = `${line.track ? 600 : 400} 11.5px system-ui, sans-serif`;
        pen.fillStyle = ink;
        if (line.track) pen.fillText(line.track, 2, top + 14);
        else paintSpans(line, top, word);
      });
      pen.fillStyle = ink;
      for (let top = 0; timeline.behind_ns > 0 && top < height; top += 8)
        pen.fillRect(x(timeline.behind_ns), top, 1, 5);
      if (chosen) paintChosen(chosen);
    }

    function nearest(line, at) {
      const distance = span => Math.max(span.start_ns - at, at - endOf(span), 0);
      const span = lines[line]?.spans.reduce(
        (best, each) => (best && distance(best) <= distance(each) ? best : each),
        null,
      );
      return span && {line, span, pixels: x(distance(span)) - x(0)};
    }

    function onPointer(event) {
      const near = nearest(Math.floor((event.offsetY + scroller.scrollTop) / PITCH), x.invert(event.offsetX));
      const before = chosen;
      chosen = near?.pixels < 3 ? near : null;
      if (chosen?.span !== before?.span) paint();
      if (chosen) showTip(event.clientX, event.clientY, describeSpan(chosen.span));
      else hideTip();
    }

    function move(across, down) {
      let next = nearest(1, shown[0]);
      if (chosen && across) {
        const own = lines[chosen.line].spans;
        next = {line: chosen.line, span: own[own.indexOf(chosen.span) + across]};
      } else if (chosen) {
        next = nearest(
          chosen.line + (lines[chosen.line + down]?.track ? 2 * down : down),
          Math.max(chosen.span.start_ns, shown[0]),
        );
      }
      if (!next?.span) return;
      const {line, span} = (chosen = next);
      if (endOf(span) < shown[0] || span.start_ns > shown[1])
        panBy((span.start_ns - shown[0]) / (shown[1] - shown[0]) - 0.5);
      if (topOf(line) < 0 || topOf(line + 1) > height) scroller.scrollTop = line * PITCH - height / 2;
      paint();
      const box = canvas.getBoundingClientRect();
      showTip(box.left + Math.max(x(span.start_ns), 0), box.top + topOf(line + 1), describeSpan(span));
    }

    function onKey(event) {
      const action = {
        w: () => scaleBy(1.5),
        '+': () => scaleBy(1.5),
        '=': () => scaleBy(1.5),
        s: () => scaleBy(1 / 1.5),
        '-': () => scaleBy(1 / 1.5),
        a: () => panBy(-0.2),
        d: () => panBy(0.2),
        0: () => show(...whole.domain()),
        Escape: hideTip,
        ArrowLeft: () => move(-1, 0),
        ArrowRight: () => move(1, 0),
        ArrowUp: () => move(0, -1),
        ArrowDown: () => move(0, 1),
        Enter: () => chosen && showSpan(chosen.span),
      }[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    }

    view = {paint, scaleBy, showAll: () => show(...whole.domain())};
    show(...shown);
  }

  return [
    h(
      'div.controls',
      search,
      button('+', () => view.scaleBy(2), 'Zoom in'),
      button('\u2212', () => view.scaleBy(0.5), 'Zoom out'),
      button('Show all', () => view.showAll()),
      status,
    ),
    chart('timeline', draw),
    caption(
      'Ctrl and the wheel, or W and S, zoom. Dragging, or A and D, pan. The arrow keys walk the spans; Enter or a double click zooms to one.',
    ),
  ];
}
