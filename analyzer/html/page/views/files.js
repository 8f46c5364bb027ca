// Reading and writing over time, the files, and the way to the first step.

const STARTUP_PARTS = [
  ['exec_ns', 'exec and linking (estimated)'],
  ['libraries_ns', 'libraries and imports (inferred)'],
  ['weights_ns', 'reading and mapping large files'],
  ['upload_ns', 'GPU copies and waits'],
  ['gpu_setup_ns', 'other CUDA calls'],
  ['other_ns', 'the rest'],
];

function bandwidthCard() {
  const keys = [
    ['read_bytes', 'read'],
    ['touched_bytes', 'touched in mappings (estimated)'],
    ['write_bytes', 'written'],
  ];
  const moved = rows => d3.sum(rows, row => d3.sum(keys, ([key]) => row[key]));
  const groups = largestFirst(
    [...groupBy(rowsOf('io_timeline'), row => row.path ?? `all files on ${row.device_class ?? 'unknown'} devices`)],
    ([, rows]) => moved(rows),
  );
  const show = rows => [
    columnChart('Bandwidth', rows, {
      unit: 'bytes/s',
      from: row => row.start_ns,
      to: row => row.start_ns + row.duration_ns,
      parts: keys.map(([key, label], index) => ({
        label,
        colour: series([0, 2, 1][index]),
        value: row => (row[key] * 1e9) / row.duration_ns,
      })),
      describe: row => [
        `${time(row.start_ns)} to ${time(row.start_ns + row.duration_ns)}`,
        keys.map(([key, label]) => [
          label,
          row[key] > 0 && `${size(row[key])}, ${human((row[key] * 1e9) / row.duration_ns, 'bytes/s')}`,
        ]),
      ],
    }),
    caption(
      `${rows[0].path ?? 'All files of this class of device'}: the mean over each ${time(rows[0].duration_ns)}, with the time between calls.`,
    ),
  ];
  return card(
    'bandwidth',
    'How fast were the files read?',
    notes('files'),
    groups.length > 0 &&
      switchable(
        'Bandwidth of',
        groups.map(([label, rows]) => ({label, value: rows})),
        show,
        (groups.find(([, rows]) => rows[0].path) ?? groups[0])[1],
      ),
  );
}

function startupCard() {
  const rows = largestFirst(rowsOf('startup'), row => row.total_ns).slice(0, 64);
  const show = row => [
    h('h3', `${row.program}: ${time(row.total_ns)} to the first step`),
    shareBar(
      STARTUP_PARTS.map(([key, label], index) => ({
        label,
        colour: series([8, 2, 0, 5, 4, 9][index]),
        amount: row[key],
      })),
      time,
    ),
    facts([
      ['first step', time(row.first_step_ns)],
      ['later ones', time(row.later_step_ns)],
      ['its page faults', human(row.first_step_faults, 'count')],
      ['read', size(row.read_bytes)],
      ['mapped', size(row.mapped_bytes)],
      ['from storage', size(row.storage_bytes)],
      ['uploaded', size(row.upload_bytes)],
    ]),
  ];
  return card(
    'startup',
    'Start-up',
    rows.length > 0
      ? switchable(
          'Process',
          rows.map(row => ({label: `${row.program} (${row.pid})`, value: row})),
          show,
        )
      : absent("Not recorded: it needs a capture that holds a process's start and its first step."),
  );
}

function filesView(parameters) {
  const used = row => row.read_bytes + row.write_bytes + (row.touched_bytes ?? row.mapped_bytes);
  const loadSpeed = {
    key: 'load_bytes_per_s',
    label: 'Load speed',
    text: row =>
      (row.load_timing === 'samples' && row.load_bytes_per_s ? '\u2265 ' : '') + human(row.load_bytes_per_s, 'bytes/s'),
  };
  const sought = rowsOf('files').find(row => row.path === parameters.get('file'));
  return [
    bandwidthCard(),
    startupCard(),
    tableCard('files', 'Files', {
      rows: largestFirst(rowsOf('files'), row => (row === sought ? Infinity : used(row))),
      bar: 'read_bytes',
      detailed: sought,
      columns: [
        {key: 'path', label: 'File', text: row => shortened(row.opened_as ?? row.path ?? 'unknown', 44)},
        'read_bytes:Read',
        'read_bytes_per_s:Speed',
        'read_p50_bytes:Median read',
        'touched_bytes:Touched (est.)',
        loadSpeed,
        'storage_bytes:From storage',
        'cache:Page cache',
        'write_bytes:Written',
        'device_class:Device',
      ],
    }),
    tableCard('device_classes', 'Classes of device', {
      columns: [
        'device_class:Class',
        'files:Files',
        'read_bytes:Read',
        'read_bytes_per_s:Speed',
        'read_p99_ns:p99 read',
        'storage_bytes:From storage',
        'write_bytes:Written',
        'write_bytes_per_s:Speed of writes',
      ],
    }),
  ];
}
