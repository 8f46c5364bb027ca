// The ranks of one job, and what passed between them.

function ranksView() {
  const ranks = rowsOf('ranks');
  const parts = [
    {label: 'compute', colour: series(0), value: row => row.compute_ns},
    {label: 'collectives, with no compute beside them', colour: series(4), value: row => row.exposed_ns},
    {label: 'idle', colour: series(9), value: row => row.idle_ns},
  ];
  const label = row => (row.rank === null ? `process ${row.pid}` : `rank ${row.rank}`);
  return [
    tableCard('ranks', 'Communication', {
      before: [
        notes('collectives'),
        ranks.length > 0 &&
          barChart('Time of each rank', ranks.slice(0, 128), {
            unit: 'ns',
            parts,
            label,
            describe: row => [label(row), parts.map(part => [part.label, time(part.value(row))])],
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
