// The parts of one layer side by side, and the whole tree.

const MOST_CHARTED = 64;
const ALLOCATED = [
  ['heap_allocated_bytes', 'heap'],
  ['tensor_allocated_bytes', 'tensors'],
  ['device_allocated_bytes', 'device'],
];

function latencyCard(layers, key, spec) {
  const parts =
    key === 'total_ns'
      ? [
          {value: layer => (layer.total_ns ?? 0) - (layer.self_ns ?? 0), label: 'in its parts', colour: series(0)},
          {value: layer => layer.self_ns, label: 'its own', colour: series(1)},
        ]
      : [{value: layer => layer[key], label: 'kernels, copies and sets', colour: series(0)}];
  return card(
    'latency',
    'Latency',
    anyPositive(layers, key)
      ? [
          barChart(
            'Latency',
            layers.filter(layer => layer[key] > 0),
            {...spec, unit: 'ns', parts, figure: layer => time(layer[key])},
          ),
          caption('Summed over the run.'),
        ]
      : absent('Not recorded: none of these was timed.'),
  );
}

/** Tensors are cut from the heap or the device, so the spaces do not add up. With nothing to draw, it gives the reason. */
function allocatedCard(layers, spec) {
  const spaces = largestFirst(
    ALLOCATED.filter(([key]) => anyPositive(layers, key)).map(([key, label]) => [
      key,
      label === 'heap' ? labelled(label) : label,
    ]),
    ([key]) => d3.sum(layers, layer => layer[key]),
  );
  if (spaces.length === 0) {
    if (anyPositive(rowsOf('memory'), 'sample_bytes')) return 'No sample of the heap fell in these layers.';
    const wasRecorded = ALLOCATED.some(([key]) => layers.some(layer => layer[key] !== null));
    return wasRecorded ? 'These layers allocated nothing.' : 'The memory that they allocated was not recorded.';
  }
  const parts = spaces.map(([key, label], index) => ({value: layer => layer[key], label, colour: series(2 + index)}));
  const describe = layer => [
    layer.path,
    spaces.flatMap(([key, label]) => [
      [label, size(layer[key])],
      [`${label}, most in a call`, size(layer[key.replace('allocated', 'peak')])],
    ]),
  ];
  return card(
    'allocated',
    'Memory allocated',
    barChart('Memory allocated', layers, {...spec, unit: 'bytes', parts, paired: true, describe}),
    caption('Summed over the run, freed or not.'),
  );
}

/** The layers that ran in a series' sampled steps, each with its time in each of them. */
function timesInSteps(layers, seriesIndex, key) {
  const all = rowsOf('sampled_steps');
  const rows = new Map(layers.map(layer => [layer.path, {layer, times: new Map()}]));
  for (const cell of rowsOf('layer_steps')) {
    if (all[cell.sample].series === seriesIndex && cell[key] !== null)
      rows.get(cell.path)?.times.set(all[cell.sample], cell[key]);
  }
  for (const row of rows.values()) row.values = [...row.times].filter(([step]) => step.drawn).map(([, value]) => value);
  return [...rows.values()].filter(row => row.values.length > 0).map(row => ({...row, box: boxOf(row.values)}));
}

function sampleCaption(steps, verdict) {
  const drawn = steps.filter(step => step.drawn).length;
  return drawn < verdict.steps
    ? `A sample of ${drawn} from ${seriesTitle(verdict)}`
    : capitalized(seriesTitle(verdict));
}

function spreadCard(rows, steps, verdict, measure, spec) {
  if (!rows.some(row => row.values.length > 1)) return 'The spread across steps needs two in which these were timed.';
  const describe = ({layer, box, values}) => [
    layer.path,
    [
      ['steps', withCommas(values.length)],
      ['least', time(box.min)],
      ['first quartile', time(box.low)],
      ['median', time(box.median)],
      ['third quartile', time(box.high)],
      ['most', time(box.max)],
    ],
  ];
  return card(
    'spread',
    'Latency across steps',
    legend([{colour: 'var(--box)', label: 'the middle half, and the median'}]),
    boxChart('Latency across steps', rows, {
      unit: 'ns',
      describe,
      pitch: spec.pitch,
      label: row => spec.label(row.layer),
      flag: row => spec.flag(row.layer),
      activate: row => spec.activate(row.layer),
    }),
    caption(`${sampleCaption(steps, verdict)}: ${measure} in each.`),
  );
}

function heatCard(rows, steps, verdict, measure) {
  if (!rows.some(row => row.values.length > 1)) return null;
  const severalProcesses = new Set(steps.map(processLabel)).size > 1;
  const show = isRelative => {
    const value = (row, step) => (row.times.has(step) ? row.times.get(step) / (isRelative ? row.box.median : 1) : null);
    const values = rows
      .flatMap(row => steps.map(step => value(row, step)))
      .filter(each => each !== null)
      .sort((a, b) => a - b);
    return heatMap('Layers by step', rows, steps, {
      value,
      label: row => row.layer.name,
      heading: step => String(step.index),
      format: isRelative ? ratio => `${ratio}\u00d7` : time,
      range: isRelative ? [1, 2] : [0, quantileOf(values, 0.99)],
      describe: (row, step) => [
        row.layer.path,
        [
          ['step', `${step.index}${severalProcesses ? ` of ${processLabel(step)}` : ''}`],
          [measure, row.times.has(step) ? time(row.times.get(step)) : 'did not run'],
          ['its median', time(row.box.median)],
          ['whole step', time(step.total_ns)],
        ],
      ],
    });
  };
  return card(
    'heat',
    'Layers by step',
    switchable(
      'Colour by',
      [
        {label: 'time', value: false},
        {label: "time over the layer's median", value: true},
      ],
      show,
    ),
    caption(
      `${sampleCaption(steps, verdict)}${steps.some(step => !step.drawn) ? ', and the slowest' : ''}${severalProcesses ? ', one process after another' : ''}.`,
    ),
  );
}

function partsSection(parent, marked) {
  const all = childrenOf(parent);
  const layers = heaviestOf(all, MOST_CHARTED, layer => (layer === marked ? Infinity : layer[weightKey()]));
  const spec = {
    label: layer => layer.name,
    flag: layer => isSlow(layer) || layer === marked,
    describe: describeLayer,
    activate: layer => {
      if (childrenOf(layer).length > 0) location.hash = linkTo('layers', {at: 'parts', inside: layer.path});
    },
  };
  const seriesOptions = [...groupBy(rowsOf('sampled_steps'), step => step.series).keys()].map(index => ({
    value: index,
    label: seriesTitle(rowsOf('step_verdicts')[index]),
  }));
  const clocks = present([
    anyPositive(layers, 'gpu_ns') && {label: 'GPU', value: 'gpu'},
    {label: 'host', value: 'host'},
  ]);
  let clock = tellingClock(layers);
  const cellKey = () => (clock === 'gpu' ? 'kernel_ns' : 'host_ns');
  let chosen = (
    seriesOptions.find(option => timesInSteps(layers, option.value, cellKey()).length > 0) ?? seriesOptions[0]
  )?.value;
  const cards = () => {
    const rows = timesInSteps(layers, chosen, cellKey());
    const context = [
      rowsOf('sampled_steps').filter(step => step.series === chosen),
      rowsOf('step_verdicts')[chosen],
      clock === 'gpu' ? 'kernel time' : 'host time',
    ];
    const charts = [
      latencyCard(layers, clock === 'gpu' ? 'gpu_ns' : 'total_ns', spec),
      spreadCard(rows, ...context, spec),
      allocatedCard(layers, spec),
    ];
    const missing = layers.filter(layer => layer[clock === 'gpu' ? 'kernel_ns' : 'total_ns'] > 0).length - rows.length;
    const isReason = each => typeof each === 'string';
    return [
      sideBySide(charts.filter(each => !isReason(each))),
      caption(
        present([
          charts.filter(isReason),
          missing > 0 &&
            rows.length > 0 &&
            `${missing} of these are not shown by step: they ran in none of those steps, or are too small for the page to hold.`,
        ]).join(' '),
      ),
      heatCard(rows, ...context),
    ];
  };
  const body = h('div.cards', cards());
  const trail = [{name: 'top', path: ''}, ...lineageOf(parent).slice(-8)].map(layer =>
    h('a', {href: linkTo('layers', {at: 'parts', inside: layer.path})}, shortened(layer.name, 48)),
  );
  return h(
    'section.cards',
    {id: 'parts', tabindex: -1, 'aria-label': 'The parts of a layer'},
    h(
      'div.controls',
      h('nav.trail', {'aria-label': 'Layers above'}, 'Parts of ', trail),
      chooser('Time on the', clocks, clock, value => {
        clock = value;
        fill(body, cards());
      }),
      chooser('In', seriesOptions, chosen, value => {
        chosen = value;
        fill(body, cards());
      }),
      h(
        'span.faint',
        layers.length < all.length && `The ${layers.length} costliest of ${withCommas(all.length)}. `,
        layers.some(layer => childrenOf(layer).length > 0) && 'Click a bar for its parts.',
      ),
    ),
    body,
  );
}

function layersView(parameters) {
  const said = card('about-layers', 'Which layer is slow?', notes('layers'));
  if (rowsOf('layers').length === 0) return said;
  const marked = layerAt(parameters.get('path'));
  let parent = marked ? parentOf(marked) : mainParent();
  if (parameters.has('inside')) parent = layerAt(parameters.get('inside'));
  return [said, childrenOf(parent).length > 0 && partsSection(parent, marked), layerTreeCard(parent, marked)];
}
