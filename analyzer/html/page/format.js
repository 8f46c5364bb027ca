// Figures for people, as the text report gives them.

const SCALES = {
  ns: [1000, ['ns', 'us', 'ms', 's']],
  bytes: [1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB']],
  FLOP: [1000, ['FLOP', 'kFLOP', 'MFLOP', 'GFLOP', 'TFLOP', 'PFLOP', 'EFLOP']],
};
const isNumeric = unit => !['text', 'true/false', 'stack'].includes(unit);
const withCommas = value => Math.round(value).toLocaleString('en-US');
const counted = (count, noun, ending = 's') => `${withCommas(count)} ${noun}${count === 1 ? '' : ending}`;
const percent = share => `${(share * 100).toFixed(1)}%`;
const signedPercent = share => (Math.abs(share) < 0.0005 ? '0.0%' : (share > 0 ? '+' : '') + percent(share));
const capitalized = text => text.charAt(0).toUpperCase() + text.slice(1);

function threeDigits(value) {
  const size = Math.abs(value);
  return size >= 99.95 ? withCommas(value) : value.toFixed(size < 9.995 ? 2 : 1);
}

function scaled(value, [step, names]) {
  let index = 0;
  for (; index + 1 < names.length && Math.abs(value) >= step - 0.5; ++index) value /= step;
  const isWhole = Math.abs(value) >= 99.95 || (index === 0 && Number.isInteger(value));
  return `${isWhole ? value.toFixed(0) : threeDigits(value)} ${names[index]}`;
}

function human(value, unit) {
  if (value === null || value === undefined) return '\u2013';
  if (SCALES[unit]) return scaled(value, SCALES[unit]);
  switch (unit) {
    case 'bytes/s':
    case 'FLOP/s':
      return `${human(value, unit.slice(0, -2))}/s`;
    case 'fraction':
      return percent(value);
    case 'count':
      return withCommas(value);
    case 'W':
      return `${value.toFixed(0)} W`;
    case 'ratio':
      return threeDigits(value);
    case '1/s':
      return `${threeDigits(value)}/s`;
    case 'true/false':
      return value ? 'yes' : 'no';
    case 'stack':
      return siteOf(value)?.place ?? 'an unknown place';
    default:
      return String(value);
  }
}

const time = value => human(value, 'ns');
const size = value => human(value, 'bytes');

/** Round values from `low` to `high`, and their labels, with as many digits as tell them apart. */
function ticksOf(low, high, count, unit) {
  const [step, names] = SCALES[unit.replace('/s', '')] ?? [1, ['']];
  let index = 0;
  while (index + 1 < names.length && Math.max(Math.abs(low), Math.abs(high)) >= step ** (index + 1)) ++index;
  const factor = unit === 'fraction' ? 0.01 : step ** index;
  const suffix = unit === 'fraction' ? '%' : ` ${names[index]}${unit.endsWith('/s') ? '/s' : ''}`;
  const scale = d3.scaleLinear().domain([low / factor, high / factor]);
  const format = scale.tickFormat(count, ',f');
  return new Map(scale.ticks(count).map(tick => [tick * factor, tick === 0 ? '0' : format(tick) + suffix]));
}

/** The end of a name tells more than its start. */
function shortened(text, letters) {
  if (text.length <= letters) return text;
  const all = [...text];
  const head = Math.floor((letters - 1) / 3);
  return `${all.slice(0, head).join('')}\u2026${all.slice(all.length - (letters - 1 - head)).join('')}`;
}
