// Where the sampled threads were.

function cpuView() {
  const paths = rowsOf('cpu_paths');
  const whole = d3.sum(rowsOf('cpu_functions'), row => row.self_ns);
  const show = byLayer =>
    flameGraph(
      'CPU time',
      paths.map(row => ({
        stack: row.stack,
        value: row.cpu_ns,
        layer: byLayer ? (row.path ?? 'outside all layers') : null,
      })),
      {unit: 'ns', whole: tables.get('cpu_paths').total > paths.length ? whole : 0, restLabel: 'rarer stacks'},
    );
  const options = present([
    paths.some(row => row.path) && {label: 'layer, then function', value: true},
    {label: 'function', value: false},
  ]);
  return [
    card('cpu', 'Where was the CPU?', notes('cpu'), switchable('By', options, show)),
    tableCard('cpu_functions', 'Functions', {
      bar: 'self_ns',
      columns: [
        'function:Function',
        'module:Module',
        'self_ns:Self',
        'self_share:Share',
        'total_ns:With callees',
        'kernel_ns:In the kernel',
      ],
    }),
    tableCard('cpu_layers', 'Layers', {
      bar: 'cpu_ns',
      columns: [
        'path:Layer',
        'cpu_ns:CPU time',
        'share:Share',
        'hot_function:Hottest function',
        'hot_function_share:Its share',
      ],
    }),
  ];
}
