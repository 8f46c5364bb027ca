// The layers table as a tree, and what charts and views ask of it.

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
