// The parts that views are made of. Names reach the page only as text nodes and attribute values, never as markup.

const present = children => children.flat(Infinity).filter(child => child || child === 0);

/** h('a.button', {href, onclick}, ...children) */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag);
  if (classes.length > 0) node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

function fill(node, ...children) {
  node.replaceChildren(...present(children));
  drawCharts(node);
  return node;
}

/** `id` is what a link names to come here. */
function card(id, title, ...children) {
  return h('section.card', {id, tabindex: -1, 'aria-label': title}, h('h2', title), children);
}

const sideBySide = (...cards) => present(cards).length > 0 && h('div.side-by-side', cards);
const caption = text => text && h('p.caption', text);
const absent = text => h('p.absent', text);
const swatch = (colour, text) => h('span.key', h('i', {style: `background:${colour}`}), text);
const legend = keys =>
  h(
    'p.legend',
    keys.map(({colour, label}) => swatch(colour, label)),
  );

/** The text report puts commands between backticks. */
const prose = text => text.split(/`(layertrace [^`]*)`/).map((part, index) => (index % 2 ? h('code', part) : part));

function notes(topic, isWanted = note => note.style !== 'heading') {
  return rowsOf('notes')
    .filter(note => note.topic === topic && isWanted(note))
    .map(note => h(`p.note.${note.style}`, prose(note.text)));
}

function linkTo(view, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== null)).toString();
  return `#${view}${query && '?'}${query}`;
}

/** A choice among {label, value}, which calls back with the value. With one option there is nothing to choose. */
function chooser(label, options, chosen, onChoice) {
  if (options.length < 2) return null;
  const select = h(
    'select',
    {onchange: () => onChoice(options[select.selectedIndex].value)},
    options.map(option => h('option', shortened(option.label, 60))),
  );
  select.selectedIndex = Math.max(
    options.findIndex(option => option.value === chosen),
    0,
  );
  return h('label.choice', label, select);
}

/** Shows what `show` makes of the chosen option. */
function switchable(label, options, show, chosen = options[0].value) {
  const body = h('div.spaced', show(chosen));
  const choice = chooser(label, options, chosen, value => fill(body, show(value)));
  return [choice && h('div.controls', choice), body];
}

/** Pairs of a label and a text, less those with no text. */
function facts(pairs) {
  return h(
    'dl.facts',
    pairs
      .filter(([, text]) => text && text !== '\u2013')
      .map(([label, text, about]) => h('div', {title: about}, h('dt', label), h('dd', text))),
  );
}

/** A run of an interpreter's frames takes one line. */
function stackList({frames, own, cut}) {
  const isFolded = index => index > own && frames[index]?.isInterpreter;
  return h(
    'ol.stack',
    frames.map((frame, index) => {
      if (isFolded(index)) return !isFolded(index - 1) && h('li', {value: index + 1}, `(in ${frame.module})`);
      return h(
        index === own ? 'li.own' : 'li',
        {value: index + 1},
        frame.place,
        !frame.place.includes(`(${frame.module}+`) &&
          !frame.place.startsWith(`${frame.module}+`) &&
          ` (${frame.module})`,
      );
    }),
    cut > 0 && h('li', `and ${counted(cut, 'more frame')}`),
  );
}

function diagnosticList(rows) {
  return h(
    'ul.diagnostics',
    rows.map(row => h(`li.${row.severity}`, row.run && `The ${row.run} run: `, prose(row.message))),
  );
}
