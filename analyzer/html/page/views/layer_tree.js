// The card of all layers, and the tooltip of one.

function describeLayer(layer) {
  return [
    layer.path,
    [
      ['type', layer.type],
      ['calls', human(layer.calls, 'count')],
      ['GPU time', ranOnGpu() && time(layer.gpu_ns)],
      ['kernels in a call', ranOnGpu() && time(layer.mean_kernel_ns)],
      ['host time', time(layer.total_ns)],
      ['of it, its own', time(layer.self_ns)],
      ['median call', time(layer.p50_ns)],
      ['speed', human(layer.flops_per_s, 'FLOP/s')],
      ['first kernel', layer.example && shortened(layer.example, 80)],
      ['source', layer.source],
    ],
  ];
}

function layerTreeCard(parent, marked) {
  const gpu = ranOnGpu();
  const columns = [
    'name:Layer',
    'type:Type',
    'calls:Calls',
    gpu && 'gpu_ns:GPU',
    gpu && 'kernels:Kernels',
    `total_ns:${gpu ? 'Host' : 'Total'}`,
    'self_ns:Self',
    !gpu && 'share:Share',
    'p50_ns:p50',
    'p99_ns:p99',
    'parameters:Parameters',
    'flops_per_s:Speed',
    'bottleneck:Bound by',
    rowsOf('layers').some(layer => layer.source === 'inferred') && 'source:Source',
  ];
  return card(
    'tree',
    'All layers',
    dataTable('layers', {
      columns: present(columns),
      bar: weightKey(),
      flag: isSlow,
      page: 100,
      current: marked,
      tree: {parentOf, open: new Set(lineageOf(marked ?? parent))},
      more: layer =>
        h(
          'p',
          h(
            'a',
            {
              href: linkTo(
                'layers',
                childrenOf(layer).length > 0 ? {at: 'parts', inside: layer.path} : {at: 'parts', path: layer.path},
              ),
            },
            childrenOf(layer).length > 0 ? 'Chart its parts' : 'Chart it beside its siblings',
          ),
        ),
    }),
  );
}
