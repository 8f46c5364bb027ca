// The ranks of one job, and what passed between them.

const rankLabel = row => (row.rank === null ? (row.host ?? `process ${row.pid}`) : `rank ${row.rank}`);

/** Each block's time on each rank, or with no blocks each of the costliest layers'. */
function rankLayersCard() {
  const all = rowsOf('rank_layers');
  const key = anyPositive(all, 'kernel_ns') ? 'kernel_ns' : 'total_ns';
  const timed = [
    ...groupBy(
      all.filter(row => row[key] > 0),
      row => row.path,
    ),
  ].map(([path, own]) => ({path, times: new Map(own.map(row => [rankLabel(row), row[key]]))}));
  const blocks = timed.filter(({path}) => layerAt(path)?.kind === 'block');
  const layers = heaviestOf(blocks.length > 1 ? blocks : timed, blocks.length > 1 ? 64 : 16, ({times}) =>
    d3.sum([...times.values()]),
  );
  const ranks = [...new Set(all.map(rankLabel))];
  if (layers.length === 0 || ranks.length < 2) return null;
  const overMedian = ({times}, rank) =>
    times.has(rank)
      ? times.get(rank) /
        quantileOf(
          [...times.values()].sort((a, b) => a - b),
          0.5,
        )
      : null;
  return card(
    'rank_layers',
    'Layers by rank',
    heatMap('Layers by rank', layers, ranks, {
      value: overMedian,
      range: [1, 2],
      format: ratio => `${ratio}\u00d7`,
      label: layer => layer.path,
      heading: rank => rank,
      describe: (layer, rank) => [
        layer.path,
        [
          ['on', rank],
          ['time', time(layer.times.get(rank))],
          ['over the median', human(overMedian(layer, rank), 'ratio')],
        ],
      ],
    }),
    caption(
      `${key === 'kernel_ns' ? 'Kernel' : 'Host'} time in the whole run, over the median rank's. Waiting in a collective counts too.`,
    ),
  );
}

function ranksView() {
  const ranks = rowsOf('ranks');
  const parts = [
    {label: 'compute', colour: series(0), value: row => row.compute_ns},
    {label: 'collectives, with no compute beside them', colour: series(4), value: row => row.exposed_ns},
    {label: 'idle', colour: series(9), value: row => row.idle_ns},
  ];

  return [
    tableCard('rank_totals', 'How do the ranks compare?', {
      before: notes('ranks'),
      bar: 'step_p50_ns',
      columns: [
        'rank:Rank',
        'host:Host',
        'steps:Steps',
        'step_p50_ns:Median step',
        'step_max_ns:Slowest',
        'gpu_ns:GPU',
        'cpu_ns:CPU',
        'device_peak_bytes:Device peak',
        'peak_rss_bytes:Resident peak',
        'read_bytes:Read',
      ],
    }),
    rankLayersCard(),
    rowsOf('hosts').length > 1 &&
      tableCard('hosts', 'Clocks', {
        columns: [
          'host:Host',
          'ranks:Ranks',
          'clock_basis:Aligned by',
          'clock_offset_ns:Ahead by (est.)',
          'clock_error_ns:Give or take',
          'clock_corrected:Corrected',
        ],
      }),
    tableCard('ranks', 'Communication', {
      before: [
        notes('collectives'),
        ranks.length > 0 &&
          barChart('Time of each rank', ranks.slice(0, 128), {
            unit: 'ns',
            parts,
            label: rankLabel,
            describe: row => [rankLabel(row), parts.map(part => [part.label, time(part.value(row))])],
          }),
      ],
      bar: 'delay_ns',
      columns: [
        'rank:Rank',
        'host:Host',
        'collectives:Collectives',
        'collective_ns:Their time',
        'overlap_share:Overlapped',
        'arrived_last:Came last',
        'stall_ns:Waited',
        'delay_ns:Kept others waiting',
      ],
    }),
    tableCard('collective_types', 'Collectives', {
      bar: 'total_ns',
      columns: [
        'type:Type',
        'ranks:Ranks',
        'size_bytes:Size',
        'calls:Calls',
        'total_ns:Time',
        'exposed_ns:Exposed',
        'stall_ns:Waiting',
        'bus_bytes_per_s:Bus bandwidth',
      ],
    }),
  ];
}
