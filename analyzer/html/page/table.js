// A table or a tree that can be sorted, searched, folded and walked by keyboard. A row opens to show all its columns.

/** From "key", "key:label" or an object, with what the table says of that column. Columns with no value are left out. */
function columnsFor(table, rows, wanted) {
  return (wanted ?? table.columns.map(column => column.name))
    .map(each => {
      const [key, label] = typeof each === 'string' ? each.split(':') : [];
      const given = key ? {key, label} : each;
      const known = table.columns.find(column => column.name === given.key);
      const column = {unit: known?.unit ?? 'text', about: known?.description, value: row => row[given.key], ...given};
      column.label ??= column.key;
      column.text ??= row => human(column.value(row), column.unit);
      return column;
    })
    .filter(column => rows.some(row => (column.value(row) ?? null) !== null));
}

function rowDetails(table, row) {
  const known = table.columns.filter(column => row[column.name] !== null && column.name !== 'short_name');
  return [
    facts(
      known
        .filter(column => column.unit !== 'stack')
        .map(column => [column.name, human(row[column.name], column.unit), column.description]),
    ),
    known.filter(column => column.unit === 'stack').map(column => stackList(row[column.name])),
  ];
}

function compareBy({column, descending}) {
  const keyOf =
    column.unit === 'stack' ? row => siteOf(column.value(row))?.place ?? null : row => column.value(row) ?? null;
  const collator = new Intl.Collator('en', {numeric: true});
  return (first, second) => {
    const [a, b] = [keyOf(first), keyOf(second)];
    if (a === null || b === null) return (a === null) - (b === null);
    return (typeof a === 'string' ? collator.compare(a, b) : a - b) * (descending ? -1 : 1);
  };
}

function searchText(table, row) {
  return table.columns
    .map(({name, unit}) => {
      if (unit === 'stack') return row[name]?.frames.map(frame => frame.place).join('\n') ?? '';
      return unit === 'text' || name === 'pid' ? (row[name] ?? '') : '';
    })
    .join('\n')
    .toLowerCase();
}

/**
 * options.rows and .columns choose among the table's; .bar names the column that gets bars, and .flag the rows that
 * stand out. With .tree = {parentOf, open} it is a tree, whose `open` is the set of unfolded rows.
 */
function dataTable(name, options = {}) {
  const table = tables.get(name);
  const {rows = rowsOf(name), tree, flag = () => false, page = 15, more} = options;
  if (rows.length === 0) return null;
  const columns = columnsFor(table, rows, options.columns);
  const children = tree && groupBy(rows, row => tree.parentOf(row) ?? null);
  const barTop = d3.max(rows, row => row[options.bar]);
  const texts = new Map();
  const detailed = new Set(options.detailed ? [options.detailed] : []);
  const given = columns.find(column => column.key === document.body.dataset.sort);
  let order = given && {column: given, descending: isNumeric(given.unit)};
  let limit = page;
  let current = options.current;
  let lines = [];

  const search = h('input', {
    type: 'search',
    placeholder: 'Search',
    'aria-label': `Search ${name}`,
    value: options.search,
    oninput: () => {
      limit = page;
      render();
    },
  });
  const status = h('span.faint', {role: 'status'});
  const showMore = h(
    'button',
    {
      onclick: () => {
        const next = lines[limit].row;
        limit *= 4;
        focusOn(next);
      },
    },
    'Show more',
  );
  const headings = columns.map(column =>
    h(
      isNumeric(column.unit) ? 'th.number' : 'th',
      {title: column.about, scope: 'col'},
      h('button', {onclick: () => sortBy(column)}, column.label),
    ),
  );
  const body = h('tbody', {onkeydown: onKey});

  /** The third click gives the rows their own order back. */
  function sortBy(column) {
    const first = isNumeric(column.unit);
    if (order?.column !== column) order = {column, descending: first};
    else order = order.descending === first ? {column, descending: !first} : null;
    render();
  }

  function listLines() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const sorted = list => (order ? [...list].sort(compareBy(order)) : list);
    const matches =
      words.length === 0
        ? rows
        : rows.filter(row => {
            if (!texts.has(row)) texts.set(row, searchText(table, row));
            return words.every(word => texts.get(row).includes(word));
          });
    status.textContent =
      words.length > 0
        ? `${withCommas(matches.length)} of ${counted(rows.length, 'row')}`
        : counted(rows.length, 'row');
    if (!tree) return sorted(matches).map(row => ({row}));
    // A search shows each match with the rows above it, whatever is folded.
    const shown = new Set();
    for (let row of matches) {
      for (; row && !shown.has(row); row = tree.parentOf(row)) shown.add(row);
    }
    const walk = (parent, depth) =>
      sorted((children.get(parent) ?? []).filter(row => shown.has(row))).flatMap(row => {
        const isOpen = children.has(row) ? words.length > 0 || tree.open.has(row) : null;
        return [{row, depth, isOpen}, ...(isOpen ? walk(row, depth + 1) : [])];
      });
    return walk(null, 0);
  }

  function toggle(set, row) {
    if (!set.delete(row)) set.add(row);
    focusOn(row);
  }

  function focusOn(row) {
    current = row;
    render();
    body.querySelector('[tabindex="0"]').focus();
  }

  function onKey(event) {
    if (event.target.tagName !== 'TR') return;
    const at = Math.max(
      lines.findIndex(line => line.row === current),
      0,
    );
    const {row, isOpen} = lines[at];
    const go = index => focusOn(lines[Math.max(0, Math.min(index, lines.length - 1))].row);
    const action = {
      ArrowDown: () => go(at + 1),
      ArrowUp: () => go(at - 1),
      Home: () => go(0),
      End: () => go(Math.min(limit, lines.length) - 1),
      Enter: () => toggle(detailed, row),
      ' ': () => toggle(detailed, row),
      ArrowRight: tree && (() => (isOpen === false ? toggle(tree.open, row) : go(at + (isOpen ? 1 : 0)))),
      ArrowLeft:
        tree && (() => (tree.open.has(row) && isOpen ? toggle(tree.open, row) : focusOn(tree.parentOf(row) ?? row))),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  function cell(column, {row, depth}) {
    const text = column.text(row);
    if (column.key === options.bar && barTop > 0)
      return h('td.number.bar', {style: `--bar:${Math.max(row[column.key] ?? 0, 0) / barTop}`}, text);
    if (isNumeric(column.unit)) return h('td.number', text);
    const fold =
      tree &&
      column === columns[0] &&
      h('span.fold', {
        style: `margin-left:${depth * 14}px`,
        'aria-hidden': true,
        onclick: event => {
          event.stopPropagation();
          toggle(tree.open, row);
        },
      });
    return h(
      text.length > 24 || fold ? 'td.long' : 'td',
      {title: text.length > 24 ? text : null, 'data-tone': column.tone?.(row)},
      fold,
      shortened(text, 120),
    );
  }

  function render() {
    lines = listLines();
    const at = Math.max(
      lines.findIndex(line => line.row === current),
      0,
    );
    limit = Math.max(limit, at + 1);
    for (const [index, heading] of headings.entries()) {
      const direction = order?.descending ? 'descending' : 'ascending';
      heading.setAttribute('aria-sort', order?.column === columns[index] ? direction : 'none');
    }
    fill(
      body,
      lines.slice(0, limit).map((line, index) => [
        h(
          flag(line.row) ? 'tr.flagged' : 'tr',
          {
            tabindex: index === at ? 0 : -1,
            'aria-level': tree && line.depth + 1,
            'aria-expanded': line.isOpen,
            onclick: () => getSelection().isCollapsed && toggle(detailed, line.row),
          },
          columns.map(column => cell(column, line)),
        ),
        detailed.has(line.row) &&
          h('tr.details', h('td', {colspan: columns.length}, h('div', more?.(line.row), rowDetails(table, line.row)))),
      ]),
    );
    showMore.hidden = lines.length <= limit;
  }

  render();
  const foldAll = (label, open) =>
    h(
      'button',
      {
        onclick: () => {
          tree.open = new Set(open);
          render();
        },
      },
      label,
    );
  const held = rowsOf(name).length;
  return h(
    'div.table',
    {'data-table': name},
    (rows.length > 5 || options.search) &&
      h('div.controls', search, tree && [foldAll('Unfold all', rows), foldAll('Fold all', [])], status),
    h(
      'div.scroll',
      h('table', {role: tree ? 'treegrid' : 'grid', 'aria-label': name}, h('thead', h('tr', headings)), body),
    ),
    showMore,
    table.total > held &&
      caption(
        `This page holds ${withCommas(held)} of the ${withCommas(table.total)} rows of ${name}. ` +
          'The JSON and CSV formats hold all.',
      ),
  );
}

/** A card for a table, if it has rows. */
function tableCard(name, title, options) {
  const table = tables.has(name) && dataTable(name, options);
  return table && card(name, title, options?.before, table);
}
