// What is slow and why, on one screen.

/** Where each rule's evidence is: a view, a card, and whether its subject is something to look for there. */
const EVIDENCE = {
  slow_layer: ['layers', 'parts', 'path'],
  memory_growth: ['memory', 'leaks', 'site'],
  unreachable_memory: ['memory', 'leaks', 'site'],
  low_memory: ['memory', 'system'],
  steady_allocation: ['memory', 'steady_allocations'],
  steady_page_faults: ['memory', 'system'],
  cuda_errors: ['gpu', 'api_calls', 'call'],
  tensor_cores_unused: ['gpu', 'kernels', 'no_tensor_cores'],
  low_occupancy: ['gpu', 'kernels', 'kernel'],
  launch_bound: ['steps', 'timeline'],
  needless_sync: ['steps', 'timeline', 'span'],
  input_bound: ['steps', 'breakdown'],
  pageable_copies: ['gpu', 'copies'],
  lazy_first_step: ['files', 'startup'],
  cold_load: ['files', 'files', 'file'],
  copied_load: ['files', 'files', 'file'],
  file_reread: ['files', 'files', 'file'],
  tiny_reads: ['files', 'files', 'file'],
  exposed_communication: ['ranks', 'collective_types'],
  straggler: ['ranks', 'ranks'],
};

function evidenceLink({code, subject, stake_bytes: bytes}) {
  const [view, at, parameter] = EVIDENCE[code] ?? ['tables'];
  return linkTo(view, at ? {at, ...(parameter && {[parameter]: subject, bytes})} : {table: 'findings'});
}

function stakeOf(finding) {
  if (finding.stake_bytes !== null) return size(finding.stake_bytes);
  const workingTime = rowsOf('step_verdicts').length > 0 ? "steps' time" : 'time';
  const whole = finding.resource === 'files' ? 'run' : workingTime;
  return finding.stake_share !== null && `up to ${percent(finding.stake_share)} of the ${whole}`;
}

function findingItem(finding) {
  const stake = stakeOf(finding);
  return h(
    `li.finding.${finding.severity}`,
    h(
      'h3',
      h('a', {href: evidenceLink(finding), title: 'Show the evidence'}, finding.title),
      stake && h('span.stake', stake),
    ),
    h('p', prose(finding.message)),
    h('p.advice', prose(finding.advice)),
  );
}

function findingsCard() {
  const all = rowsOf('findings');
  // The best of each rule comes first, so that ten slow layers do not hide a leak.
  const first = [...groupBy(all, finding => finding.code).values()].map(own => own[0]).slice(0, 3);
  const rest = all.filter(finding => !first.includes(finding));
  return card(
    'findings',
    'What should be mended first?',
    notes('findings'),
    h('ol.findings', first.map(findingItem)),
    rest.length > 0 &&
      h(
        'details',
        h('summary', counted(rest.length, 'more finding')),
        h('ol.findings', rest.slice(0, 200).map(findingItem)),
      ),
  );
}

function tile(label, figure, detail, href, tone) {
  return h('a.tile', {href, 'data-tone': tone}, h('span.faint', label), h('strong', figure), h('span.faint', detail));
}

function tiles() {
  const {score} = rowsOf('summary')[0];
  const verdict = rowsOf('step_verdicts')[0];
  const typical = rowsOf('timelines')[0];
  const phase = rowsOf('phases').find(row => row.phase === verdict?.phase && row.tokens_per_s > 0);
  const gpus = rowsOf('device_time');
  const peak = largest(
    [
      ...rowsOf('memory')
        .filter(row => row.space !== 'mapped')
        .map(row => ({bytes: row.peak_bytes, of: row.space === 'host' ? labelled('heap') : row.space})),
      ...rowsOf('system').map(row => ({bytes: row.peak_rss_bytes, of: 'resident'})),
    ],
    each => each.bytes,
  );
  const startup = largest(rowsOf('startup'), row => row.total_ns);
  const scoreTone = score === null ? null : score < 50 ? 'error' : score < 90 ? 'warning' : 'good';
  return h(
    'div.tiles',
    tile(
      'Score',
      score ?? '\u2013',
      score === null ? 'this run cannot be judged' : 'of 100, less what is at stake',
      linkTo('overview', {at: 'findings'}),
      scoreTone,
    ),
    typical &&
      typical.index !== null &&
      tile(
        typical.which === 'only' ? 'Step' : 'Median step',
        time(typical.total_ns),
        seriesTitle(verdict),
        linkTo('steps', {at: 'timeline'}),
      ),
    verdict?.verdict &&
      tile('Verdict', verdict.verdict, `${percent(verdict.bound_share)} of the time`, linkTo('steps')),
    phase && tile('Tokens', human(phase.tokens_per_s, '1/s'), `in ${phase.phase}`, linkTo('tables', {table: 'phases'})),
    gpus.length > 0 &&
      tile(
        'GPU idle',
        percent(d3.sum(gpus, gpu => gpu.idle_ns) / (d3.sum(gpus, gpu => gpu.span_ns) || 1)),
        gpus.length > 1 ? `over ${gpus.length} GPUs` : gpus[0].name,
        linkTo('gpu'),
      ),
    peak?.bytes > 0 &&
      tile(
        'Peak memory',
        size(peak.bytes),
        peak.of + (rowsOf('summary')[0].processes > 1 ? ', in one process' : ''),
        linkTo('memory'),
      ),
    startup && tile('Start-up', time(startup.total_ns), 'to the first step', linkTo('files', {at: 'startup'})),
  );
}

const openLayer = layer => {
  location.hash = linkTo('layers', {path: layer.path});
};

function blocksChart() {
  const parent = mainParent();
  const all = childrenOf(parent).filter(layer => layer.kind === 'block');
  // A block may be slow only through some of its calls.
  const usual = d3.median(all, layer => layer.p50_ns);
  const byMean = all.some(layer => isSlow(layer) && layer.p50_ns < 1.2 * usual);
  const [key, measure] =
    tellingClock(all) === 'gpu'
      ? ['mean_kernel_ns', 'Kernel time in the mean call']
      : [
          byMean ? 'mean_ns' : 'p50_ns',
          `${ranOnGpu() ? 'Host time in the' : 'The'} ${byMean ? 'mean' : 'median'} call`,
        ];
  const blocks = all.filter(layer => layer[key] > 0);
  return (
    blocks.length > 1 && [
      columnChart('Blocks', blocks, {
        unit: 'ns',
        height: blocks.some(isSlow) ? 170 : 100,
        flag: isSlow,
        describe: describeLayer,
        activate: openLayer,
        parts: [{value: layer => layer[key]}],
        label: layer => layer.name.match(/\d+(?=\D*$)/)?.[0] ?? String(layer.index),
      }),
      caption(`${measure} of each block${parent ? ` of ${shortened(parent.path, 48)}` : ''}.`),
    ]
  );
}

/** Its last two names, or where others end so too, the innermost name that tells it from those and its last. */
function briefPath(path, all) {
  const endOfPath = each => each.split('/').slice(-2).join('/');
  const twins = all
    .filter(other => other !== path && endOfPath(other) === endOfPath(path))
    .map(other => other.split('/'));
  const names = path.split('/');
  const telling = largest([...names].reverse(), name => twins.filter(twin => !twin.includes(name)).length);
  return twins.length === 0 ? endOfPath(path) : `${telling}/\u2026/${names.at(-1)}`;
}

function costliestChart() {
  const all = likeLayers();
  const whole = Math.max(
    d3.sum(all, group => group.time),
    ranOnGpu() ? d3.sum(rowsOf('devices'), gpu => gpu.kernel_ns) : 0,
  );
  const groups = largestFirst(all, group => group.time).slice(0, 6);
  const label = ({pattern}) =>
    briefPath(
      pattern,
      groups.map(group => group.pattern),
    );
  return (
    groups.length > 0 && [
      barChart('The costliest layers', groups, {
        unit: 'ns',
        labelShare: 0.55,
        label,
        parts: [{value: group => group.time}],
        figure: group => percent(group.time / whole),
        activate: group => openLayer(group.layers[0]),
        describe: group => [
          group.pattern,
          [
            ['layers', withCommas(group.layers.length)],
            ['time', time(group.time)],
            ['first kernel', shortened(group.layers[0].example ?? '', 80)],
          ],
        ],
      }),
      caption(
        `The layers with the most ${ranOnGpu() ? 'kernel time' : 'time'} of their own. A * joins those that differ only in a number.`,
      ),
    ]
  );
}

function slowLayerCard() {
  const said = new Set(rowsOf('findings').map(finding => finding.message));
  return card(
    'slow-layer',
    'Which layer is slow?',
    !rowsOf('layers').some(isSlow) && costliestChart(),
    blocksChart(),
    notes('layers', note => !said.has(note.text)),
  );
}

function notRecordedCard() {
  const imported = rowsOf('processes').some(process => process.imported) && {
    severity: 'info',
    message: "Another profiler's trace has no file access, no heap and no stacks.",
  };
  const limits = present([rowsOf('diagnostics'), imported]);
  return card(
    'not-recorded',
    'What was not recorded?',
    limits.length > 0 ? diagnosticList(limits) : h('p', 'This capture reports no limit.'),
  );
}

function overviewView() {
  const answer = (view, title, ...topics) =>
    card(
      `about-${view}`,
      title,
      topics.map(topic => notes(topic)),
      h('p', h('a', {href: linkTo(view)}, `${capitalized(view)} in detail`)),
    );
  return [
    tiles(),
    sideBySide(
      h(
        'div.cards',
        findingsCard(),
        notes('ranks').length > 0 && answer('ranks', 'How do the ranks compare?', 'ranks', 'collectives'),
        breakdownCard(),
      ),
      h(
        'div.cards',
        slowLayerCard(),
        answer('memory', 'What leaks?', 'leaks', 'memory'),
        answer('files', 'How fast were the files read?', 'files', 'startup'),
      ),
    ),
    notRecordedCard(),
  ];
}
