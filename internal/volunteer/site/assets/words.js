import { element } from './dom.js';

export const count = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

export const moment = time => new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export function length(seconds) {
  const [size, unit] = [[86400, 'day'], [3600, 'hour'], [60, 'minute']].find(([size]) => seconds >= size && seconds % size === 0 || seconds >= 2 * size) ?? [1, 'second'];
  return count(Math.ceil(seconds / size), unit);
}

export const day = time => new Date(time).toLocaleDateString(undefined, { dateStyle: 'medium' });

// period is what follows "every", as in "hour" or "15 minutes".
export const period = seconds => length(seconds).replace(/^1 /, '');

export const position = (lat, lon) => `${Number(lat).toFixed(4)}, ${Number(lon).toFixed(4)}`;

export const number = text => Number(text).toLocaleString(undefined, { maximumSignificantDigits: 7, useGrouping: false });

// value gives a number to the second digit of its uncertainty, if it has one.
export function value(line, unit) {
  if (line.IsLabel) return line.Value;
  const decimals = line.Uncertainty ? Math.min(Math.max(1 - Math.floor(Math.log10(line.Uncertainty)), 0), 20) : 20;
  return [number(Number(line.Value).toFixed(decimals)), unit && element('small', {}, ` ${unit}`)];
}

// subject says what a line is about: its place or name, and below that its time and quantity.
export function subject(line, isOneArea) {
  const time = line.Time && moment(line.Time);
  const named = line.Object !== line.Time && line.Object;
  const place = isOneArea ? 'The whole area' : `${/^station/.test(line.Object) ? 'Station' : 'Square'} at ${position(line.Lat, line.Lon)}`;
  const [first, ...rest] = [line.Lat ? place : named, line.Quantity, time && `from ${time}`].filter(Boolean);
  return [first, rest.length > 0 && element('small', {}, rest.join(', '))];
}

export const isLabelling = task => task.Quantities.every(q => q.Kind === 'label');

export function purpose(task) {
  return isLabelling(task)
    ? 'Many people answer the same questions. Their answers are combined into one result, in which careful people count for more. Nobody sees yours.'
    : 'Many people measure the same things. Their readings are combined into one result, in which good sensors count for more. Nobody sees yours.';
}

function cadence(task) {
  if (!task.Every) return [task.Start && `It covers ${moment(task.Start)} to ${moment(task.End)}.`];
  if (!task.Summary) return [`There is a new result every ${period(task.Every)}.`];
  const every = task.Summary.Every.replace(/^(\d+)d$/, '$1 days');
  return [
    `Every ${period(task.Every)} there is a result for the area, which shows no street.`,
    `Every ${every} there is a summary: a map in squares of ${task.Summary.Cell} m.`,
    'One Send goes to both. A walk that you send after its time has closed counts in the summary only.',
  ];
}

export function facts(task) {
  const asked = task.Quantities.map(q => q.Kind === 'label'
    ? `${q.Name || 'a label'}, which is one of ${q.Labels.join(', ')}`
    : `${q.Name || 'a number'}, from ${q.Range[0]} to ${q.Range[1]} ${q.Unit}`.trim());
  const items = Math.max(...task.Quantities.map(q => q.Objects?.length ?? 0)), map = task.Map, cells = task.Summary ?? map;
  return [
    `It asks for ${asked.join('; and ')}.`,
    items > 0 && `There ${items === 1 ? 'is' : 'are'} ${count(items, 'item')}. Do as many or as few as you like.`,
    map && `It covers the area from ${position(map.South, map.West)} to ${position(map.North, map.East)}${map.Cell && !task.Summary ? `, in squares of ${map.Cell} m` : ''}.`,
    ...cadence(task),
    cells?.MaxCell > cells?.Cell && `Where a square has too few people, their readings count in a larger one, of up to ${cells.MaxCell} m.`,
  ];
}

export function trust(task, gateway) {
  const trustee = new URL(gateway).host;
  const point = (lead, rest) => [element('b', {}, lead), ' ', rest];
  return [
    point('Three servers, not to team up.', 'Your readings are scrambled on this device. The organiser and two trustees each run a server, and those work out the result together. ' +
      'None can unscramble them alone, but any two could.'),
    point('Their checks on each other.', 'A server that cheats in the working is caught. It can still stop a run, or leave people out. ' +
      'Parts of the checks are this project’s own, and there is no written proof of the whole.'),
    task.Epsilon
      ? point('The organiser, with only the result.', `It has random noise added, so that it says little about any one person (epsilon ${task.Epsilon}).`)
      : point('The organiser, with only the result.', `That needs ${task.MinUsers} people or more, and each value in it needs ${task.MinObservers}.`),
    point(`The trustee at ${trustee}.`, 'It sees your internet address, and must invite only real, separate people: with made-up ones it could single you out.'),
    point(location.host === trustee ? 'This page, which comes from there.' : `This page, which comes from ${location.host}.`,
      'Whoever serves it could change it to read what you enter. That must never be the organiser.'),
    task.ShowsPlaces && point('Results can show where you regularly are.', 'They are of small places, and come often. Do not measure at home, or anywhere else that you want to keep private.'),
    task.Revises && point('This task revises earlier results.', 'It takes readings that you have given before, and comparing the results can show what a few people changed.'),
  ];
}

export function standing(score) {
  if (score >= 0.6) return 'closer to the result than most';
  return score >= 0.4 ? 'about as close to the result as most' : 'further from the result than most';
}
