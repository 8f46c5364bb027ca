// Two runs, compared.

const VERDICT_TONES = {worse: 'error', added: 'error', mixed: 'warning', better: 'good', removed: 'good'};

/** A rise to ten times as much, or more, reads better as a factor. */
const changeText = change => (change >= 9 ? `${threeDigits(1 + change)}x` : signedPercent(change));

/** `suffix` is that of the columns base and new; with none, each row names its unit. */
function changeColumns(suffix) {
  const side = (name, label) => ({
    key: name + suffix,
    label,
    ...(suffix === '' && {text: row => human(row[name], row.unit)}),
  });
  const share = (key, label) => ({
    key,
    label,
    text: row => (row[key] === null ? human(null) : changeText(row[key])),
  });
  return [
    side('base', 'Base'),
    side('new', 'New'),
    share('change', 'Change'),
    share('net_change', 'Net of drift'),
    {key: 'noise', label: 'Noise', text: row => (row.noise > 1 ? '>100%' : human(row.noise, 'fraction'))},
    {key: 'verdict', label: 'Verdict', tone: row => VERDICT_TONES[row.verdict]},
  ];
}

function changeCard(name, title, rows, label, columns) {
  if (rows.length === 0) return null;
  const parts = [
    {label: 'base', colour: series(9), value: row => row.base_ns},
    {label: 'new', colour: series(0), value: row => row.new_ns},
  ];
  const describe = row => [
    label(row),
    [
      ['steps', row.steps],
      ['base', time(row.base_ns)],
      ['new', time(row.new_ns)],
      ['verdict', row.verdict],
    ],
  ];
  const show = own => [
    barChart(title, own.slice(0, 12), {
      unit: 'ns',
      paired: true,
      pitch: 26,
      parts,
      label,
      describe,
      flag: row => VERDICT_TONES[row.verdict] === 'error',
      figure: row => (row.change === null ? row.verdict : changeText(row.change)),
    }),
    caption(
      own[0].steps === null
        ? 'Time in the whole run, changes first.'
        : 'The median time in a step, changes first. The net change, which is judged, is that of the lower quartile.',
    ),
    dataTable(name, {rows: own, flag: row => row.cause, page: 10, columns: [...columns, ...changeColumns('_ns')]}),
  ];
  const kindOf = row =>
    `${row.clock === 'host' ? 'host' : 'kernel'} time in ${row.steps === null ? 'the whole run' : `${row.steps} steps`}`;
  const kinds = [...groupBy(rows, kindOf)].map(([kind, own]) => ({label: kind, value: own}));
  // It opens on the layer that the headline names.
  const named = rowsOf('diff_conclusions').find(row => row.subject === 'layer')?.name;
  const first = kinds.find(kind => kind.value.some(row => row.cause && row.path === named)) ?? kinds[0];
  return card(name, title, switchable('Compare', kinds, show, first.value));
}

function diffView() {
  const summary = rowsOf('diff_summary')[0];
  const caveats = rowsOf('diagnostics');
  const figures = rowsOf('diff_figures').filter(row => row.base || row.new);
  const differing = name => rowsOf(name).filter(row => !['same', 'unknown', 'unrecorded'].includes(row.verdict));
  const conclusions = rowsOf('diff_conclusions').map(row =>
    h('li.finding', {'data-tone': VERDICT_TONES[row.verdict]}, h('p', prose(row.message))),
  );
  return [
    card(
      'verdict',
      'What changed?',
      h('p.headline', {'data-tone': VERDICT_TONES[summary.verdict]}, summary.message),
      !summary.complete &&
        h('p.note.error', 'INCOMPLETE: a run lost events or was cut short, so these figures may be wrong.'),
      h('ol.findings', conclusions.slice(0, 6)),
      conclusions.length > 6 &&
        h(
          'details',
          h('summary', counted(conclusions.length - 6, 'more change')),
          h('ol.findings', conclusions.slice(6)),
        ),
      facts(['base', 'new'].map(side => [side, present([summary[side], summary[`${side}_command`]]).join(': ')])),
    ),
    changeCard('diff_layers', 'Layers', rowsOf('diff_layers'), row => row.path, ['path:Layer']),
    changeCard('diff_kernels', 'Kernels', rowsOf('diff_kernels'), kernelColumn.value, [kernelColumn, 'grid:Grid']),
    tableCard('diff_figures', 'The whole run', {
      rows: figures,
      page: 40,
      columns: ['figure:Figure', ...changeColumns('')],
    }),
    tableCard('diff_memory', 'Memory that changed', {
      rows: differing('diff_memory'),
      columns: ['stack:Allocated at', 'space:Space', 'figure:Figure', ...changeColumns('_bytes')],
    }),
    tableCard('diff_files', 'Files that changed', {
      rows: differing('diff_files'),
      columns: ['path:File', 'figure:Figure', ...changeColumns('')],
    }),
    caveats.length > 0 && card('not-recorded', 'What limits this comparison?', diagnosticList(caveats)),
  ];
}
