export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const count = n => n.toLocaleString('en');
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
export const brief = (value, digits = 6) => String(Number(value.toPrecision(digits)));
export const percent = share => share < 0.001 ? '< 0.1%' : `${brief(100 * share, 2)}%`;
export const metres = length => length < 1000 ? `${brief(length)} m` : `${brief(length / 1000)} km`;
export const degrees = (angle, sides, decimals = 5) => Math.abs(angle).toFixed(decimals) + sides[angle < 0 ? 1 : 0];
export const sentence = text => `${text[0].toUpperCase()}${text.slice(1)}.`;

// Times are cut from the cloud's text, so that they stay in the task's zone.
const months = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');
export const day = time => `${Number(time.slice(8, 10))} ${months[time.slice(5, 7) - 1]}`;
export const clock = time => time.slice(11, time.slice(17, 19) === '00' ? 16 : 19);
export const moment = time => `${day(time)} ${time.slice(0, 4)}, ${clock(time)}`;

// parsePosition reads "52.5, -13.4" or "52.5N 13.4W", and decimal commas.
export function parsePosition(text) {
  const found = /^\s*([-+]?\d+(?:[.,]\d+)?)\s*°?\s*([NS]?)[\s,;]+([-+]?\d+(?:[.,]\d+)?)\s*°?\s*([EW]?)\s*$/.exec(text.toUpperCase().replaceAll('−', '-'));
  const angle = (digits, negative) => Number(digits.replace(',', '.')) * (negative ? -1 : 1);
  return found ? {lat: angle(found[1], found[2] === 'S'), lng: angle(found[3], found[4] === 'W')} : undefined;
}

// A deadline is in the visitor's own zone, which is named.
export const deadlineOf = time => new Date(time).toLocaleString('en-GB', {day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit', timeZoneName: 'short'});

export function duration(seconds) {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

// figures gives a truth's value and uncertainty, down to the latter's second digit.
export function figures({value, uncertainty}) {
  if (value === null) return ['–', ''];
  if (typeof value === 'string') return [value, uncertainty === null ? '' : percent(uncertainty)];
  if (!uncertainty) return [brief(value, 9), ''];
  const decimals = clamp(1 - Math.floor(Math.log10(uncertainty.toPrecision(2))), 0, 100);
  return [value.toFixed(decimals), `± ${uncertainty.toFixed(decimals)}`];
}

export function describe(truth, quantity) {
  if (truth.value === null) return 'Withheld';
  const [value, doubt] = figures(truth);
  if (quantity.labels) return doubt ? `${value} (${doubt} chance of error)` : value;
  return [[value, doubt, quantity.unit].filter(Boolean).join(' '), truth.band].filter(Boolean).join(', ');
}

// spreadOf says how far one place or one sensor typically is from the value.
export const spreadOf = ({spread}, {unit}) => spread && ['spread', brief(spread, 2), unit].filter(Boolean).join(' ');

// roundStep is the largest 1, 2 or 5 times a power of ten that is within a length.
export function roundStep(length) {
  const power = 10 ** Math.floor(Math.log10(length));
  return power * ([5, 2].find(times => times * power <= length) ?? 1);
}

// ticks are round numbers that enclose a range.
export function ticks(low, high, about) {
  if (low === high) [low, high] = [low - (Math.abs(low) / 10 || 1), high + (Math.abs(high) / 10 || 1)];
  const step = roundStep(1.5 * (high - low) / about), first = Math.floor(low / step);
  return Array.from({length: Math.ceil(high / step) - first + 1}, (_, i) => (first + i) * step);
}
