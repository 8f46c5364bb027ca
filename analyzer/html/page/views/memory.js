// Memory over time, what held its peak, and what leaks.

const SPACE_TITLES = {
  host: 'Host heap',
  mapped: 'Mappings',
  device: 'Device',
  pinned: 'Pinned',
  managed: 'Managed',
  tensor: 'Tensors',
};

const titleOfSpace = space => (space === 'host' ? labelled(SPACE_TITLES.host) : (SPACE_TITLES[space] ?? space));

function timeOfProcess(rows, from, to) {
  const [{pid, rank}] = rows;
  const own = rowsOf('processes').filter(process => process.pid === pid && process.rank === rank);
  const {from_ns: windowFrom, to_ns: windowTo} = rowsOf('summary')[0];
  const start = Math.max(d3.min(own, process => process.start_ns) ?? Infinity, windowFrom ?? 0);
  const end = Math.min(d3.max(own, process => process.start_ns + process.duration_ns) ?? 0, windowTo ?? Infinity);
  return [Math.min(start, d3.min(rows, from)), Math.max(end, d3.max(rows, to))];
}

/** The process with the highest `peakKey` comes first. */
function byProcess(rows, timeKey, peakKey, show) {
  const groups = largestFirst(splitByProcess(rows, timeKey), own => d3.max(own, row => row[peakKey]));
  return switchable(
    'Process',
    groups.map(own => ({label: processLabel(own[0]), value: own})),
    show,
  );
}

function spaceCard(space) {
  const rows = rowsOf('memory_timeline').filter(row => row.space === space.space);
  if (rows.length === 0) return null;
  const show = own => {
    const domain = timeOfProcess(
      own,
      row => row.start_ns,
      row => row.start_ns + row.duration_ns,
    );
    // A slice in which nothing changed has no row, and holds what the one before ended with.
    const slices = own.flatMap((row, index) => {
      const [end, next] = [row.start_ns + row.duration_ns, own[index + 1]?.start_ns ?? domain[1]];
      const slice = {...row, end_ns: end};
      return next > end
        ? [slice, {start_ns: end, end_ns: next, live_bytes: row.live_bytes, peak_bytes: row.live_bytes}]
        : [slice];
    });
    const highest = largest(own, row => row.peak_bytes);
    const hasThePeak = own[0].pid === space.peak_pid && highest.peak_bytes === space.peak_bytes;
    const peak = hasThePeak
      ? {at: space.peak_ns, value: space.peak_bytes}
      : {at: highest.start_ns + highest.duration_ns / 2, value: highest.peak_bytes};
    const plot = levelChart(titleOfSpace(space.space), slices, {
      unit: 'bytes',
      domain,
      peak,
      from: row => row.start_ns,
      to: row => row.end_ns,
      level: row => row.live_bytes,
      most: row => row.peak_bytes,
      describe: row => [
        `${time(row.start_ns)} to ${time(row.end_ns)}`,
        [
          ['held at the end', size(row.live_bytes)],
          ['most', size(row.peak_bytes)],
          ['allocations', human(row.allocations, 'count')],
        ],
      ],
    });
    const place =
      hasThePeak && present([space.peak_step !== null && `step ${space.peak_step}`, space.peak_layer]).join(', ');
    const totals = `${counted(
      d3.sum(own, row => row.allocations),
      'allocation',
    )}, ${size(own.at(-1).live_bytes)} live at the end.`;
    return [plot, caption(place ? `${totals} The peak is in ${place}.` : totals)];
  };
  return card(`space-${space.space}`, titleOfSpace(space.space), byProcess(rows, 'start_ns', 'peak_bytes', show));
}

function residentCard() {
  const rows = rowsOf('system_samples').filter(row => row.rss_bytes !== null);
  if (rows.length < 2) return null;
  const [from, to] = [row => row.time_ns - (row.duration_ns ?? 0), row => row.time_ns];
  const most = row => row.peak_rss_bytes ?? row.rss_bytes;
  const show = own => {
    const highest = largest(own, most);
    const before = row => (own[own.indexOf(row) - 1] ?? row).rss_bytes;
    return levelChart('Resident', own, {
      unit: 'bytes',
      domain: timeOfProcess(own, from, to),
      from,
      to,
      before,
      level: row => row.rss_bytes,
      most,
      peak: {at: highest.time_ns, value: most(highest)},
      describe: row => [
        time(row.time_ns),
        [
          ['resident', size(row.rss_bytes)],
          ['of it, files', size(row.file_bytes)],
          ['page faults', human(row.minor_faults, 'count')],
        ],
      ],
    });
  };
  return card(
    'resident',
    'Resident',
    byProcess(rows, 'time_ns', 'rss_bytes', show),
    caption("Sampled. It includes the shim's own memory."),
  );
}

function flameCard(id, title, rows, key, wholeOf = () => 0) {
  const spaces = largestFirst([...groupBy(rows, row => row.space)], ([space, own]) =>
    space === 'mapped' ? 0 : d3.sum(own, row => row[key]),
  );
  const show = ([space, own]) =>
    flameGraph(
      title,
      own.map(row => ({
        stack: row.stack,
        value: row[key],
        layer: space === 'tensor' || !row.stack ? row.layer : null,
        rest: row.rest,
      })),
      {unit: 'bytes', atSite: true, whole: wholeOf(space), restLabel: 'smaller stacks'},
    );
  return (
    spaces.length > 0 &&
    card(
      id,
      title,
      switchable(
        'Space',
        spaces.map(entry => ({label: entry[0], value: entry})),
        show,
      ),
    )
  );
}

/** Several leaks may go through one site, such as a wrapper of malloc. A finding's size tells which it means. */
function leakAt(leaks, site, bytes) {
  const own = leaks.filter(row => siteOf(row.stack)?.place.replace(' (inlined)', '') === site);
  const groups = [...groupBy(own, row => row.group ?? row).values()];
  return largest(groups, rows => -Math.abs(d3.sum(rows, row => row.total_bytes) - bytes))?.[0];
}

function leaksCard(parameters) {
  const leaks = rowsOf('leaks').filter(row => row.kind !== 'retained');
  const columns = [
    'stack:Allocated at',
    'kind:Kind',
    'space:Space',
    'total_bytes:Size',
    'count:Blocks',
    'bytes_per_step:Each step',
    'bytes_per_s:Rate',
    'layer:Layer',
  ];
  const chosen = leakAt(leaks, parameters.get('site'), Number(parameters.get('bytes'))) ?? leaks[0];
  return card(
    'leaks',
    'What leaks?',
    notes('leaks', note => note.style !== 'faint'),
    dataTable('leaks', {rows: leaks, columns, bar: 'total_bytes', page: 8, detailed: chosen, current: chosen}),
  );
}

function memoryView(parameters) {
  const charts = present([
    rowsOf('memory')
      .filter(space => space.peak_bytes > 0)
      .map(spaceCard),
    residentCard(),
  ]);
  const retained = rowsOf('leaks').filter(row => row.kind === 'retained');
  const byStack = new Set(rowsOf('peak_stacks').map(row => row.space));
  const peakParts = [...rowsOf('peak_stacks'), ...rowsOf('memory_peak').filter(row => !byStack.has(row.space))];
  const peakOf = space => rowsOf('memory').find(row => row.space === space).peak_bytes;
  return [
    charts.length > 0 ? h('div.halves', charts) : card('over-time', 'Memory over time', absent('Not recorded.')),
    leaksCard(parameters),
    flameCard(
      'growth',
      'What keeps growing?',
      rowsOf('leaks').filter(row => row.kind === 'growing'),
      'total_bytes',
      space => rowsOf('growth_totals').find(row => row.space === space).total_bytes,
    ),
    flameCard('peak', 'What held the peak?', peakParts, 'live_bytes', peakOf),
    tableCard('steady_allocations', 'CUDA allocations after the warm-up'),
    tableCard('memory_churn', 'Short-lived blocks', {
      bar: 'count',
      page: 8,
      columns: [
        'stack:Allocated at',
        'space:Space',
        'count:Blocks',
        'total_bytes:Size',
        'count_per_step:Each step',
        'mean_lifetime_ns:Lifetime',
        'layer:Layer',
      ],
    }),
    retained.length > 0 &&
      card(
        'retained',
        'Merely live at the end',
        dataTable('leaks', {
          rows: retained,
          bar: 'total_bytes',
          page: 5,
          columns: ['stack:Allocated at', 'space:Space', 'total_bytes:Size', 'count:Blocks'],
        }),
      ),
    tableCard('memory_pools', 'Pools', {
      columns: [
        'pid:Process',
        'pool:Pool',
        'device:GPU',
        'peak_used_bytes:Used',
        'peak_reserved_bytes:Reserved',
        'efficiency:Efficiency',
        'fragmented_bytes:Fragmented',
      ],
    }),
    tableCard('system', 'What the kernel counted', {
      before: notes('memory'),
      page: 8,
      columns: [
        'program:Program',
        'pid:Process',
        'peak_rss_bytes:Peak resident',
        'cpu_share:CPU',
        'minor_faults:Minor faults',
        'major_faults:Major faults',
        'ram_available_bytes:Least RAM available',
        'peak_swap_bytes:Swapped',
      ],
    }),
  ];
}
