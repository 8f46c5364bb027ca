// The layers table as a tree.

let layerIndex;

function indexOfLayers() {
  const layers = rowsOf('layers');
  return (layerIndex ??= {
    byPath: new Map(layers.map(layer => [layer.path, layer])),
    children: groupBy(layers, layer => layer.parent),
    slow: groupBy(
      rowsOf('findings').filter(finding => finding.code === 'slow_layer'),
      finding => finding.subject,
    ),
    onGpu: anyPositive(layers, 'gpu_ns'),
  });
}

const layerAt = path => indexOfLayers().byPath.get(path);
const parentOf = layer => layerAt(layer.parent);
const childrenOf = layer => indexOfLayers().children.get(layer?.path ?? null) ?? [];
const isSlow = layer => indexOfLayers().slow.has(layer.path);
const ranOnGpu = () => indexOfLayers().onGpu;

/** Where layers gave the GPU work, they are ranked by that: the host only queues it. */
const weightKey = () => (ranOnGpu() ? 'gpu_ns' : 'total_ns');

/** The clock by which one of the layers is slow, or else the GPU's if they used it. */
function tellingClock(layers) {
  const finding = [...indexOfLayers().slow].find(([path]) => layers.includes(layerAt(path)))?.[1][0];
  return finding?.resource !== 'host' && anyPositive(layers, 'gpu_ns') ? 'gpu' : 'host';
}

/** Each layer's own time, with those that differ only in their numbers as one. */
function likeLayers() {
  const own = layer =>
    ranOnGpu() ? (layer.kernel_ns ?? 0) - d3.sum(childrenOf(layer), child => child.kernel_ns) : layer.self_ns;
  return [...groupBy(rowsOf('layers'), layer => layer.path.replace(/(?<![A-Za-z\d])\d+(?![A-Za-z\d])/g, '*'))]
    .map(([pattern, layers]) => ({
      pattern: layers.length > 1 ? pattern : layers[0].path,
      layers,
      time: d3.sum(layers, own),
    }))
    .filter(group => group.time > 0);
}

/** From the top down, with the layer itself. */
const lineageOf = layer => (layer ? [...lineageOf(parentOf(layer)), layer] : []);

/** What holds the slowest block, or else the costliest stack, or else the first layer whose time divides. */
function mainParent() {
  const slowest = layerAt([...indexOfLayers().slow.keys()][0]);
  if (slowest) return parentOf(slowest);
  const weigh = layers => d3.sum(layers, layer => layer[weightKey()]);
  const stack = largest(
    [
      ...groupBy(
        rowsOf('layers').filter(layer => layer.kind === 'block'),
        layer => layer.parent,
      ).values(),
    ],
    weigh,
  );
  if (stack && weigh(stack) > 0) return parentOf(stack[0]);
  let parent;
  for (;;) {
    const heaviest = largest(childrenOf(parent), layer => layer[weightKey()]);
    if (!heaviest || childrenOf(heaviest).length === 0 || heaviest[weightKey()] < 0.9 * weigh(childrenOf(parent)))
      return parent;
    parent = heaviest;
  }
}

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
