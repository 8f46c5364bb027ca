// Stacks, merged from their outermost frames down.

/** Outermost first. With `atSite`, they end at the one function of the C or C++ library that the program called. */
function tellingFrames({frames, own}, atSite) {
  const isStart = frame => /^(_start|__libc_start_\w+|start_thread|_*clone3?)$/.test(frame.name);
  const all = frames
    .slice(atSite ? Math.max(own - 1, 0) : 0)
    .filter((frame, index) => index === 0 || !frame.isInterpreter)
    .reverse();
  // A stripped library's frames say nothing one by one, and neither does a function that calls itself.
  return all
    .filter(frame => !isStart(frame))
    .map(frame =>
      frame.name.startsWith(`${frame.module}+`) ? {name: `(in ${frame.module})`, module: frame.module} : frame,
    )
    .filter((frame, index, named) => frame.name !== named[index - 1]?.name);
}

/** `items` are {stack, value, layer, rest}. What `whole` has beyond them is one box of its own. */
function flameTree(items, {whole = 0, restLabel, atSite}) {
  const root = {name: 'all', module: '', value: 0, children: new Map()};
  const add = (frames, value) => {
    let node = root;
    root.value += value;
    for (const {name, module = '', isRest} of frames) {
      const key = `${module}\n${name}`;
      if (!node.children.has(key))
        node.children.set(key, {name, module, isRest, value: 0, children: new Map(), parent: node});
      node = node.children.get(key);
      node.value += value;
    }
  };
  for (const {stack, value, layer, rest} of items) {
    const frames = stack ? tellingFrames(stack, atSite && !rest) : [];
    if (rest) frames.push({name: `(${rest})`, isRest: true});
    if (stack?.cut) frames.unshift({name: '(outer frames left out)', isRest: true});
    if (layer) frames.unshift(...layer.split('/').map(name => ({name, module: 'layer'})));
    add(frames.length > 0 ? frames : [{name: '(no stack)', isRest: true}], value);
  }
  if (whole > root.value) add([{name: restLabel, isRest: true}], whole - root.value);
  return root;
}

function flameGraph(title, items, options) {
  const {unit} = options;
  const PITCH = 18;
  const root = flameTree(
    items.filter(item => item.value > 0),
    options,
  );
  let focus = root;
  const search = h('input', {
    type: 'search',
    placeholder: 'Find a function',
    'aria-label': `Search ${title}`,
    oninput: () => redraw(),
  });
  const found = h('span.faint', {role: 'status'});
  const reset = h('button', {onclick: () => zoomTo(root)}, 'Show all');
  const graph = chart('flame', draw);

  function redraw() {
    graph.replaceChildren();
    draw(graph, graph.clientWidth);
  }

  function zoomTo(node) {
    focus = node;
    hideTip();
    redraw();
    graph.firstChild.focus({preventScroll: true});
    graph.scrollTop = 0;
  }

  function layOut(width) {
    const boxes = [];
    const place = (node, depth, left, length) => {
      boxes.push({node, depth, left, length});
      for (const child of largestFirst([...node.children.values()], each => each.value)) {
        const own = (length * child.value) / node.value;
        if (own >= 1.5) place(child, depth + 1, left, own);
        left += own;
      }
    };
    // Of the callers of a box that was zoomed into, the nearest are enough to find the way back.
    const callers = [focus.parent?.parent, focus.parent].filter(Boolean);
    boxes.push(...callers.map((node, depth) => ({node, depth, left: 0, length: width})));
    place(focus, callers.length, 0, width);
    return boxes;
  }

  function draw(node, width) {
    const word = search.value.trim().toLowerCase();
    const matches = each => word !== '' && `${each.name}\n${each.module}`.toLowerCase().includes(word);
    const matched = each => (matches(each) ? each.value : d3.sum([...each.children.values()], matched));
    found.textContent =
      word && `${human(matched(root), unit)} (${percent(matched(root) / root.value)}) is in matching frames`;
    reset.hidden = focus === root;
    const boxes = layOut(width);
    const svg = addSvg(node, width, (d3.max(boxes, box => box.depth) + 1) * PITCH, title);
    const marks = svg
      .selectAll('g')
      .data(boxes)
      .join('g')
      .attr('class', 'frame')
      .attr('transform', box => `translate(${box.left},${box.depth * PITCH})`);
    const colourOf = each => {
      if (word) return matches(each) ? 'var(--found)' : 'var(--pale)';
      return each.isRest || each === root ? 'var(--pale)' : paleColour(each.module);
    };
    marks
      .append('rect')
      .attr('width', box => Math.max(box.length - 1, 0.5))
      .attr('height', PITCH - 1)
      .attr('rx', 2)
      .style('fill', box => colourOf(box.node));
    marks
      .filter(box => box.length > 36)
      .append('text')
      .attr('x', 4)
      .attr('y', 12.5)
      .text(({node: each, length}) => {
        const room = Math.floor((length - 8) / LETTER_WIDTH);
        const full = `${each.name}, ${human(each.value, unit)}`;
        return full.length <= room ? full : shortened(each.name, room);
      });
    explore(
      svg,
      marks,
      ({node: each}) => [
        each.name,
        [
          ['in', each.module],
          ['with callees', human(each.value, unit)],
          ['of all', percent(each.value / root.value)],
        ],
      ],
      box => zoomTo(box.node),
    );
  }

  const hasInterpreter = items.some(
    ({stack, rest}) => rest === 'interpreter' || stack?.frames.some(frame => frame.isInterpreter),
  );
  return [
    h('div.controls', search, reset, found),
    graph,
    caption(
      `Callers are above${hasInterpreter ? ", less the Python interpreter's frames" : ''}. Click a box to zoom into it.`,
    ),
  ];
}
