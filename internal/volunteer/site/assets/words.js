import { element } from './dom.js';

export const count = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

export const are = n => n === 1 ? 'is' : 'are';

export const capital = text => text.charAt(0).toUpperCase() + text.slice(1);

const yearOf = time => new Date(time).getFullYear() === new Date().getFullYear() ? undefined : 'numeric';

export const day = time => new Date(time).toLocaleDateString(undefined, { day: 'numeric', month: 'short', year: yearOf(time) });

const clock = time => new Date(time).toLocaleTimeString(undefined, { timeStyle: 'short' });

export const moment = time => `${day(time)}, ${clock(time)}`;

export const stretch = (from, to) => moment(from) === moment(to) ? moment(from) : `${moment(from)} to ${day(from) === day(to) ? clock(to) : moment(to)}`;

// period is what follows "every", as in "hour" or "15 minutes".
export function period(seconds) {
  const fits = ([size]) => seconds >= size && seconds % size === 0 || seconds >= 2 * size;
  const [size, unit] = [[86400, 'day'], [3600, 'hour'], [60, 'minute']].find(fits) ?? [1, 'second'];
  return count(Math.ceil(seconds / size), unit).replace(/^1 /, '');
}

export const number = text => Number(text).toLocaleString(undefined, { maximumSignificantDigits: 7, useGrouping: false });

export const decimalMark = (1.5).toLocaleString().includes(',') ? 'comma' : 'point';

// value gives a number to the second digit of its uncertainty, if it has one.
export function value(line, unit) {
  if (line.IsLabel) return line.Value;
  const decimals = line.Uncertainty ? Math.min(Math.max(1 - Math.floor(Math.log10(line.Uncertainty)), 0), 20) : 20;
  return [number(Number(line.Value).toFixed(decimals)), unit && element('small', { class: 'unit' }, `\u00a0${unit}`)];
}

export const isByItem = task => !task.Start && !task.Map;

export const isLabelling = task => task.Quantities.every(q => q.Kind === 'label');

// nounOf is what one of a volunteer's readings is called.
export const nounOf = task => isLabelling(task) ? 'answer' : 'reading';

// fates has each one's name, and what it means. They are in the order in which the page lists them.
export const fates = {
  'not-sent': ['Not sent', 'Only on this device, until you press Send.'],
  unsure: ['Not certain', 'The connection was cut, so the servers may or may not have it.'],
  sent: ['Sent', 'Waiting for the result.'],
  counted: ['Counted', 'Part of a result that is out.'],
  'taken-back': ['Taken back', 'The servers will not use it.'],
  missed: ['Missed', 'Its time closed without it, or gave no result.'],
  'at-home': ['Near home', 'Kept off the map.'],
  unusable: ['Left out', 'It does not fit the task.'],
};

export const badge = fate => element('span', { class: `badge ${fate}` }, fates[fate][0]);
