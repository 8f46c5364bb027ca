// The GPUs' time, kernels and operators.

const kernelColumn = {key: 'name', label: 'Kernel', value: row => row.short_name ?? 'unknown'};

function deviceCard() {
  const copies = gpu =>
    d3.sum(
      ['host_to_device_ns', 'device_to_host_ns', 'device_to_device_ns', 'peer_to_peer_ns', 'other_copy_ns', 'set_ns'],
      key => gpu[key],
    );
  const parts = [
    {label: 'compute', colour: series(0), value: gpu => gpu.compute_ns},
    {label: 'collectives', colour: series(4), value: gpu => gpu.collective_ns},
    {label: 'copies and sets', colour: series(5), value: copies},
    {label: 'idle, waiting for the host (inferred)', colour: series(1), value: gpu => gpu.idle_host_ns},
    {label: 'idle otherwise', colour: series(9), value: gpu => gpu.idle_ns - (gpu.idle_host_ns ?? 0)},
  ];
  const gpus = rowsOf('device_time').slice(0, 64);
  const label = gpu => `${gpu.rank === null ? '' : `rank ${gpu.rank}, `}GPU ${gpu.index}`;
  const said = notes('gpu');
  const why = rowsOf('diagnostics').filter(row => /gpu|cuda|cupti/.test(row.code));
  return card(
    'gpus',
    'What did the GPU do?',
    said,
    gpus.length > 0
      ? barChart('Time on each GPU', gpus, {
          unit: 'ns',
          parts,
          label,
          describe: gpu => [
            `${label(gpu)}: ${gpu.name}`,
            parts.map(part => [
              part.label,
              part.value(gpu) > 0 && `${time(part.value(gpu))} (${percent(part.value(gpu) / gpu.span_ns)})`,
            ]),
          ],
        })
      : why.length > 0
        ? diagnosticList(why)
        : absent('No GPU work was recorded.'),
  );
}

/** An operator tells of the peaks that it was held against. */
function roofsOf(operators) {
  const roofs = new Map();
  for (const row of operators) {
    const bytes = row.peak_bytes_share > 0 ? row.bytes_per_s / row.peak_bytes_share : null;
    if (bytes || row.peak_flops_per_s)
      roofs.set(`${row.peak_flops_per_s} ${bytes?.toPrecision(3)}`, {flops: row.peak_flops_per_s, bytes});
  }
  return [...roofs.values()];
}

function rooflineCard() {
  const all = rowsOf('operators');
  if (all.length === 0) return null;
  const weight = anyPositive(all, 'gpu_ns') ? row => row.total_gpu_ns : row => row.total_ns;
  // An operator that only calls others would be a second dot for the same work.
  const operators = all.filter(
    row => row.flops_per_byte > 0 && row.flops_per_s > 0 && !(row.total_gpu_ns > 0 && row.gpu_ns === 0),
  );
  if (operators.length === 0) {
    return card(
      'roofline',
      'Roofline',
      absent(
        'Not recorded: no operator has both a time and shapes that tell its work. ' +
          'For an engine, record with --engines operators; for a PyTorch trace, with record_shapes=True.',
      ),
    );
  }
  const roofs = roofsOf(operators);
  const describe = row => [
    row.name,
    [
      ['shape', row.shape],
      ['calls', human(row.calls, 'count')],
      ['time', time(weight(row))],
      ['speed', human(row.flops_per_s, 'FLOP/s')],
      ['FLOPs a byte', human(row.flops_per_byte, 'ratio')],
      ['of the roofline', human(row.roofline_share, 'fraction')],
      ['bound by', row.bound],
    ],
  ];
  return card(
    'roofline',
    'Roofline',
    rooflineChart(operators, roofs, {weight, describe}),
    caption(
      `${withCommas(operators.length)} of ${counted(all.length, 'operator')}: those whose work is known. Area shows time. Bytes are estimated from shapes. ` +
        (roofs.length > 0
          ? 'The lines are the peaks.'
          : 'The peaks are not known; --peak-flops, --cpu-peak-flops and their like give them.'),
    ),
  );
}

/** The kernels that a finding is about, which come first. */
function blamedKernels(parameters) {
  const name = parameters
    .get('kernel')
    ?.replace(/^void /, '')
    .split(/[<(]|\.\.\./)[0];
  if (parameters.has('no_tensor_cores')) return row => row.could_use_tensor_cores && row.uses_tensor_cores === false;
  return row => Boolean(name && row.name?.includes(name));
}

function gpuView(parameters) {
  const isBlamed = blamedKernels(parameters);
  const onGpu = anyPositive(rowsOf('operators'), 'gpu_ns');
  return [
    deviceCard(),
    rowsOf('device_time').length > 0 && timelineCard(parameters),
    tableCard('kernels', 'Kernels', {
      rows: largestFirst(rowsOf('kernels'), isBlamed),
      flag: isBlamed,
      bar: 'total_ns',
      columns: [
        kernelColumn,
        'category:Class',
        'grid:Grid',
        'block:Block',
        'calls:Calls',
        'total_ns:Total',
        'share:Share',
        'mean_ns:Mean',
        'grid_occupancy:Occupancy',
        'uses_tensor_cores:Tensor cores',
      ],
    }),
    rooflineCard(),
    tableCard('operators', 'Operators', {
      bar: onGpu ? 'gpu_ns' : 'self_ns',
      columns: present([
        'name:Operator',
        'shape:Shape',
        'calls:Calls',
        onGpu && 'gpu_ns:GPU',
        'self_ns:Host, self',
        'share:Share',
        'flops:Work',
        'flops_per_s:Speed',
        'roofline_share:Of roofline',
        'bound:Bound by',
      ]),
    }),
    sideBySide(
      tableCard('api_calls', 'Calls of CUDA', {
        bar: 'total_ns',
        page: 10,
        search: parameters.get('call'),
        flag: row => row.errors > 0,
        columns: ['name:Function', 'calls:Calls', 'errors:Errors', 'total_ns:Total', 'max_ns:Longest'],
      }),
      tableCard('copies', 'Copies', {
        bar: 'total_bytes',
        columns: [
          'direction:Direction',
          'calls:Calls',
          'total_bytes:Size',
          'bytes_per_s:Speed',
          'pageable_bytes:Pageable',
        ],
      }),
    ),
  ];
}
