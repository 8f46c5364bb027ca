// Where the steps' time goes.

const STEP_PARTS = [
  ['device_compute', 'device compute'],
  ['host_compute', 'host compute'],
  ['launch', 'launch preparation'],
  ['input', 'waiting for input'],
  ['collectives', 'collectives'],
  ['host_to_device', 'host to device'],
  ['device_to_device', 'device to device'],
  ['output', 'output'],
  ['compile', 'compiling and loading'],
  ['other', 'other'],
].map(([part, label], index) => ({part, label, colour: series(index), value: row => row[`${part}_ns`]}));

const isWindowed = () => rowsOf('summary').some(row => row.from_ns !== null || row.to_ns !== null);

function seriesTitle({steps, name, phase, partial} = {steps: null}) {
  if (steps === null) return isWindowed() ? 'the whole window' : 'the whole run';
  const kind = `${partial ? 'cut-off ' : ''}${phase && phase !== 'steady' ? `${phase} ` : ''}step`;
  return counted(steps, kind) + (name === 'step' ? '' : ` of ${name}`);
}

const partsOfSeries = verdict =>
  rowsOf('step_parts').filter(row => row.name === verdict.name && row.phase === verdict.phase);

function stepsChart(bins) {
  const usual = quantileOf(
    bins.map(bin => bin.max_ns).sort((a, b) => a - b),
    0.9,
  );
  const describe = bin => [
    bin.steps > 1 ? `Steps ${bin.index} to ${bin.index + bin.steps - 1}: means` : `Step ${bin.index}`,
    [
      ['of', bin.name],
      ['phase', bin.phase],
      ['cut off', bin.partial && 'yes'],
      ['whole step', time(bin.total_ns)],
      ['longest', bin.steps > 1 && time(bin.max_ns)],
      ...STEP_PARTS.map(part => [part.label, part.value(bin) > 0 && time(part.value(bin))]),
    ],
  ];
  return [
    columnChart('Each step', bins, {
      unit: 'ns',
      top: 3 * usual,
      describe,
      label: bin => String(bin.index),
      cap: bin => (bin.steps > 1 ? bin.max_ns : null),
      parts: STEP_PARTS.map(part => ({...part, label: null})),
    }),
    caption(
      present([
        bins[0].steps > 1
          ? `Each column is the mean of ${bins[0].steps} steps, with a line at the longest.`
          : 'Each step, by its index.',
        bins.some(bin => bin.max_ns > 3 * usual) && 'An arrow marks one that is too long to draw.',
        bins.some(bin => bin.partial) && 'Pale ones are cut off.',
      ]).join(' '),
    ),
  ];
}

function breakdownCard() {
  const verdict = rowsOf('step_verdicts')[0];
  const title = "Where does a step's time go?";
  if (!verdict)
    return card(
      'breakdown',
      title,
      absent(isWindowed() ? 'No step begins between --from and --to.' : 'Not recorded: no steps were marked or found.'),
    );
  const means = new Map(partsOfSeries(verdict).map(row => [row.part, row.mean_ns]));
  const processes = [...groupBy(rowsOf('step_bins'), bin => bin.process).values()].filter(bins => bins.length > 2);
  return card(
    'breakdown',
    title,
    notes('steps'),
    h('h3', verdict.steps > 1 ? `The mean of ${seriesTitle(verdict)}` : capitalized(seriesTitle(verdict))),
    shareBar(
      STEP_PARTS.map(part => ({...part, amount: means.get(part.part)})),
      time,
    ),
    processes.length > 0 &&
      switchable(
        'Process',
        processes.map(bins => ({label: processLabel(bins[0]), value: bins})),
        stepsChart,
      ),
  );
}

function timelineCard(parameters) {
  const timelines = rowsOf('timelines');
  if (timelines.length === 0) return null;
  const label = ({which, series: index}) =>
    `${which === 'only' ? '' : `${which} of `}${seriesTitle(rowsOf('step_verdicts')[index])}`;
  const show = index => {
    const timeline = timelines[index];
    const spans = rowsOf('timeline_spans').filter(span => span.timeline === index);
    const isThinned = tables.get('timeline_spans').total > rowsOf('timeline_spans').length;
    return [
      h(
        'h3',
        `${timeline.index === null ? capitalized(seriesTitle()) : `Step ${timeline.index}`}${timeline.pid === null ? '' : ` of ${processLabel(timeline)}`}: ` +
          `${time(timeline.total_ns)}, at ${time(timeline.start_ns)}`,
      ),
      spans.length > 0
        ? timelineChart(timeline, spans, parameters.get('span'))
        : absent('Nothing with a duration was recorded in it.'),
      caption(
        present([
          timeline.behind_ns > 0 &&
            `Until the dashed line, the GPU was still at the step before: ${time(timeline.behind_ns)} that are not this one's.`,
          new Set(spans.filter(span => !span.on_gpu).map(span => span.track)).size > 1 &&
            'It has all that the process did meanwhile, on any thread.',
          spans.some(span => span.count > 1) && 'Grey spans stand for many short ones; an export to Perfetto has each.',
          timeline.left_out > 0 && `${counted(timeline.left_out, 'span')} of further threads are left out.`,
          isThinned && 'The shortest spans are left out, to keep this page small.',
        ]).join(' '),
      ),
    ];
  };
  return card(
    'timeline',
    'Timeline',
    switchable(
      'Step',
      timelines.map((timeline, index) => ({label: label(timeline), value: index})),
      show,
    ),
  );
}

function stepsView(parameters) {
  return [
    breakdownCard(),
    timelineCard(parameters),
    tableCard('step_verdicts', 'Each kind of step', {
      bar: 'total_ns',
      columns: [
        'name:Step',
        'phase:Phase',
        'steps:Steps',
        'total_ns:Time',
        'verdict:Verdict',
        'bound_share:Its share',
        'gpu_busy_ns:GPU busy',
        'launches:Launches',
        'late_launches:Late launches',
      ],
    }),
    tableCard('request_groups', 'Requests and batches', {
      before: notes('requests', () => true),
      rows: rowsOf('request_groups').filter(row => row.batch_size === null),
      columns: [
        'kind:Kind',
        'name:Name',
        'phase:Phase',

        'count:Count',
        'p50_ns:p50',
        'p99_ns:p99',
        'per_s:Rate',
        'tokens_per_s:Tokens',
        'first_token_p50_ns:First token',
        'between_tokens_p50_ns:Between tokens',
      ],
    }),
  ];
}
