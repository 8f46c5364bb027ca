// Any table, as it is.

const CHART_TABLES = [
  'notes',
  'peak_stacks',
  'growth_totals',
  'step_bins',
  'sampled_steps',
  'layer_steps',
  'timelines',
  'timeline_spans',
];

function tablesView(parameters) {
  const all = [...tables.values()].filter(table => !CHART_TABLES.includes(table.name));
  const chosen = all.find(table => table.name === parameters.get('table')) ?? all[0];
  const columns = chosen.columns
    .map(column => column.name)
    .filter(name => name !== 'short_name')
    .map(key => ({key}));
  return h(
    'div.browser',
    h(
      'nav.card',
      {'aria-label': 'Tables'},
      all.map(table =>
        h(
          table.total > 0 ? 'a' : 'a.faint',
          {href: linkTo('tables', {table: table.name, at: 'table'}), 'aria-current': table === chosen ? 'page' : null},
          table.name,
          h('span.faint', withCommas(table.total)),
        ),
      ),
    ),
    card(
      'table',
      chosen.name,
      caption(chosen.description),
      dataTable(chosen.name, {columns, page: 50}) ?? absent('No rows.'),
    ),
  );
}
