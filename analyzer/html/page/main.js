// The header, the views, and the address that tells which is open.

function viewsOfPage() {
  const has = (...names) => names.some(name => rowsOf(name).length > 0);
  const any = ['tables', 'Tables', tablesView];
  if (document.body.dataset.subject === 'tables') return [any];
  if (document.body.dataset.subject === 'diff') return [['diff', 'Comparison', diffView], any];
  return [
    ['overview', 'Overview', overviewView],
    ['layers', 'Layers', layersView],
    ['steps', 'Steps', stepsView],
    ['gpu', has('kernels', 'api_calls') || !has('operators') ? 'GPU' : 'Operators', gpuView],
    ['memory', 'Memory', memoryView],
    ['files', 'Files', filesView],
    has('cpu_paths') && ['cpu', 'CPU', cpuView],
    (has('ranks', 'collective_types') || rowsOf('rank_totals').length > 1) && ['ranks', 'Ranks', ranksView],
    any,
  ].filter(Boolean);
}

/** The view of each command that has none of its own name. */
const SUBJECT_VIEWS = {
  leaks: 'memory',
  io: 'files',
  startup: 'files',
  kernels: 'gpu',
  operators: 'gpu',
  collectives: 'ranks',
};

const darkSystem = () => matchMedia('(prefers-color-scheme: dark)');

function titleOfPage() {
  const comparison = rowsOf('diff_summary')[0];
  return comparison
    ? `${shortened(comparison.new, 50)} against ${shortened(comparison.base, 50)}`
    : (rowsOf('notes')[0]?.text ?? 'Tables');
}

async function start() {
  const plain = document.getElementById('plain');
  plain.hidden = true;
  try {
    await loadTables();
  } catch (error) {
    plain.prepend(`The charts need a browser of 2023 or later, and an undamaged file (${error}).\n\n`);
    plain.hidden = false;
    return;
  }
  const views = viewsOfPage();
  const tabs = views.map(([name, label]) => h('a', {href: linkTo(name)}, label));
  const main = h('main');

  function showView() {
    const [, name, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
    const {subject} = document.body.dataset;
    const index = Math.max(
      views.findIndex(view => view[0] === (name || (SUBJECT_VIEWS[subject] ?? subject))),
      0,
    );
    const parameters = new URLSearchParams(query);
    for (const [at, tab] of tabs.entries()) tab.setAttribute('aria-current', at === index && 'page');
    hideTip();
    fill(main, views[index][2](parameters));
    main.dataset.view = views[index][0];
    return parameters.has('at') && document.getElementById(parameters.get('at'));
  }

  function navigate() {
    const target = showView();
    scrollTo(0, 0);
    if (!target) return;
    if (target.getBoundingClientRect().top > innerHeight / 2) target.scrollIntoView();
    target.focus({preventScroll: true});
  }

  function setTheme(dark) {
    document.documentElement.dataset.theme = dark ? 'dark' : 'light';
    themeButton.textContent = dark ? 'Light' : 'Dark';
    drawCharts(main, true);
  }
  const themeButton = h('button', {id: 'theme', title: 'Change the colours', onclick: () => setTheme(!isDark())});

  document.body.append(
    h(
      'header',
      h('div.title', h('span.brand', 'Layertrace'), h('h1', {title: titleOfPage()}, titleOfPage()), themeButton),
      notes('title'),
    ),
    h('nav.tabs', {'aria-label': 'Views'}, tabs),
    main,
    h('div', {id: 'tip', role: 'status', hidden: ''}),
  );
  setTheme(darkSystem().matches);
  darkSystem().addEventListener('change', event => setTheme(event.matches));
  addEventListener('hashchange', navigate);
  addEventListener('resize', () => drawCharts(main));
  navigate();
}
