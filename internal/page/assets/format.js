export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const count = n => n.toLocaleString('en');
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
export const brief = (value, digits = 6) => String(Number(value.toPrecision(digits)));
export const percent = share => share < 0.001 ? '< 0.1%' : `${brief(100 * share, 2)}%`;
export const metres = length => length < 1000 ? `${brief(length)} m` : `${brief(length / 1000)} km`;
export const degrees = (angle, sides, decimals = 5) => Math.abs(angle).toFixed(decimals) + sides[angle < 0 ? 1 : 0];
export const sentence = text => `${text[0].toUpperCase()}${text.slice(1)}.`;

// Times are cut from the cloud's text, so that they stay in the task's zone.
const months = 'January February March April May June July August September October November December'.split(' ');
const month = time => months[time.slice(5, 7) - 1];
export const day = time => `${Number(time.slice(8, 10))} ${month(time).slice(0, 3)}`;
export const clock = time => time.slice(11, time.slice(17, 19) === '00' ? 16 : 19);
export const moment = time => `${day(time)} ${time.slice(0, 4)}, ${clock(time)}`;

export const date = time => `${day(time)} ${time.slice(0, 4)}`;
const dayBefore = time => new Date(Date.parse(time.slice(0, 10)) - 86_400_000).toISOString();

// period names the time from a start until just before an end, as briefly as its edges allow.
export function period(start, end) {
  if (Date.parse(end) - Date.parse(start) < 23 * 3_600_000) return `${moment(start)}–${clock(end)}`;
  if (clock(start) !== '00:00' || clock(end) !== '00:00') return `${moment(start)} to ${moment(end)}`;
  const last = dayBefore(end), isMonth = start.slice(8, 10) === '01' && end.slice(8, 10) === '01' && start.slice(0, 7) === last.slice(0, 7);
  if (isMonth) return `${month(start)} ${start.slice(0, 4)}`;
  return date(start) === date(last) ? date(start) : `${date(start)} to ${date(last)}`;
}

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
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${Math.round(seconds / 3600)} h` : plural(Math.round(seconds / 86_400), 'day');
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

export const bandLimits = (bands, i) => bands[i].up_to === undefined ? `over ${brief(bands[i - 1].up_to)}` : `up to ${brief(bands[i].up_to)}`;

// "ok" is never shown. It says only that the crowd agreed, and beside a high value it would read as "safe".
export const remarkOn = ({status}) => status === 'ok' ? '' : status;

// observersOf gives a count as exactly as it is known. A result has 0 for any count under the floor, and mpc rounds down.
export function observersOf({observers}, {withheld, protocol, epsilon}) {
  if (!observers) return withheld ? '' : 'too few';
  if (epsilon) return `about ${count(observers)}`;
  return protocol === 'mpc' ? `${count(observers)}+` : count(observers);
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
