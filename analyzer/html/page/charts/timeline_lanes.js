// From the rows of timeline_spans to the lines that a timeline draws.

const endOf = span => span.start_ns + span.duration_ns;

/** Spans that overlap go on further lines. */
function untangled(spans) {
  const MOST_LINES = 6;
  const lines = [];
  for (const span of [...spans].sort((a, b) => a.start_ns - b.start_ns || b.duration_ns - a.duration_ns)) {
    // Kernels of one stream may overlap by a little, as one drains and the next starts.
    const isFree = line =>
      endOf(line.at(-1)) - span.start_ns <=
      (span.on_gpu ? Math.min(span.duration_ns, line.at(-1).duration_ns) * 0.9 : 0);
    const line = lines.find(isFree) ?? (lines.length === MOST_LINES ? lines.at(-1) : null);
    if (line) line.push(span);
    else lines.push([span]);
  }
  return lines;
}

/** Above a stream's work, the blocks that launched it. */
function projectedBlocks(work) {
  const blocks = [];
  for (const span of [...work].sort((a, b) => a.start_ns - b.start_ns)) {
    let layer = layerAt(span.path);
    while (layer && layer.kind !== 'block') layer = parentOf(layer);
    if (!layer) continue;
    const last = blocks.at(-1);
    if (last?.path === layer.path) {
      last.duration_ns = Math.max(endOf(last), endOf(span)) - last.start_ns;
    } else {
      blocks.push({
        category: 'block, from its first GPU work to its last',
        name: layer.name,
        path: layer.path,
        count: 1,
        track: span.track,
        on_gpu: true,
        start_ns: span.start_ns,
        duration_ns: span.duration_ns,
      });
    }
  }
  return blocks;
}

/** Each line is a heading, {track}, or {spans} in order of time. The busiest GPU streams come first. */
function timelineLines(spans) {
  const tracks = largestFirst([...groupBy(spans, span => span.track)], ([, own]) =>
    own[0].on_gpu ? 1e15 + d3.sum(own, span => span.duration_ns) : own.length,
  );
  return tracks.flatMap(([track, own]) => {
    const lanes = [...groupBy(own, span => span.lane)].sort((a, b) => a[0] - b[0]).map(([, lane]) => lane);
    if (own[0].on_gpu) lanes.unshift(projectedBlocks(own));
    return [{track, spans: []}, ...lanes.flatMap(untangled).map(line => ({spans: line}))];
  });
}

function spanLabel(span) {
  if (span.count > 1) return `${withCommas(span.count)} short spans`;
  if (span.category === 'kernel') return span.short_name ?? 'kernel';
  return ['read', 'write', 'open', 'close', 'sync', 'flush', 'map'].includes(span.category)
    ? `${span.category} ${span.name ?? ''}`
    : (span.name ?? span.category);
}

function describeSpan(span) {
  return [
    spanLabel(span),
    [
      ['kind', span.category],
      ['on', span.track],
      ['start', time(span.start_ns)],
      ['duration', time(span.duration_ns)],
      ['busy', time(span.busy_ns)],
      ['layer', span.path],
      ['after its launch', time(span.queued_ns)],
    ],
  ];
}

function isSought(span, word) {
  span.searchText ??= `${spanLabel(span)}\n${span.path ?? ''}`.toLowerCase();
  return span.searchText.includes(word);
}
