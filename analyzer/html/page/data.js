// The tables, as page_data.cpp packs them.

const tables = new Map();

async function loadTables() {
  const letters = atob(document.getElementById('data').textContent);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; ++at) bytes[at] = letters.charCodeAt(at);
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'))).json();
  const frames = data.frames.map(([name, place, module, isInterpreter]) => ({
    name: data.texts[name],
    place: data.texts[place],
    module: data.texts[module],
    isInterpreter,
  }));
  const decoders = {
    text: index => data.texts[index],
    stack: ([own, cut, ...indices]) => ({own, cut, frames: indices.map(index => frames[index])}),
  };
  for (const table of data.tables) {
    table.makeRows = () => {
      const rows = Array.from(table.columns[0]?.values ?? [], () => ({}));
      for (const {name, unit, values} of table.columns) {
        const decode = decoders[unit];
        values.forEach((value, index) => {
          rows[index][name] = decode && value !== null ? decode(value) : value;
        });
      }
      return rows;
    };
    tables.set(table.name, table);
  }
}

/** Rows are made when a view first asks for them. */
function rowsOf(name) {
  const table = tables.get(name);
  return table ? (table.rows ??= table.makeRows()) : [];
}

/** For a figure of the heap. */
const labelled = name => (anyPositive(rowsOf('memory'), 'sample_bytes') ? `${name} (estimated)` : name);

const anyPositive = (rows, key) => rows.some(row => row[key] > 0);
const largestFirst = (rows, value) => [...rows].sort((a, b) => (value(b) ?? 0) - (value(a) ?? 0));
const largest = (rows, value) => largestFirst(rows, value)[0];
const siteOf = stack => stack?.frames[stack.own];

function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}

/** The heaviest few, in the order that they had. */
function heaviestOf(rows, most, value) {
  const kept = new Set(largestFirst(rows, value).slice(0, most));
  return rows.filter(row => kept.has(row));
}

const processLabel = ({pid, rank}) => (rank === null ? `process ${pid}` : `rank ${rank}, process ${pid}`);

/** Rows come process after process. Containers may share a pid, but each one's time begins anew. */
function splitByProcess(rows, timeKey) {
  const processes = [];
  for (const row of rows) {
    const last = processes.at(-1)?.at(-1);
    if (last?.pid === row.pid && last.rank === row.rank && last[timeKey] <= row[timeKey]) processes.at(-1).push(row);
    else processes.push([row]);
  }
  return processes;
}
