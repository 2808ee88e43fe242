// What the task is, and whom it asks a volunteer to trust.
import { draw, element, list, say } from './dom.js';
import { distance, offset, streetMap } from './places.js';
import { are, count, isLabelling, number, period, stretch } from './words.js';

function purpose(task) {
  return isLabelling(task)
    ? 'Many people answer the same questions. Their answers are combined into one result, in which careful people count for more. Nobody sees yours.'
    : 'Many people measure the same things. Their readings are combined into one result, in which good sensors count for more. Nobody sees yours.';
}

function askedFor(q) {
  if (q.Kind !== 'label') return `${q.Name || 'a number'}, from ${number(q.Range[0])} to ${number(q.Range[1])} ${q.Unit}`.trim();
  const choice = q.Labels.length > 8 ? `one of ${q.Labels.length} answers` : new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(q.Labels);
  return `${q.Name || 'an answer'}: ${choice}`;
}

function area({ Map: map, Summary }) {
  const [wide, high] = offset([map.North, map.East], [map.South, map.West]);
  const squares = map.Cell && !Summary ? `, in squares of ${distance(map.Cell)}` : '';
  return [`It covers an area of ${distance(wide)} by ${distance(high)}${squares}. `,
    streetMap('See it on OpenStreetMap', { minlat: map.South, minlon: map.West, maxlat: map.North, maxlon: map.East, box: 'yes' }), '.'];
}

function cadence(task) {
  if (!task.Every) return [task.Start && `It is about the time from ${stretch(task.Start, task.End)}.`];
  if (!task.Summary) return [`There is a new result every ${period(task.Every)}.`];
  const every = task.Summary.Every.replace(/^(\d+)d$/, '$1 days');
  return [
    `Every ${period(task.Every)} there is a result for the area, which shows no street.`,
    `Every ${every} there is a summary: a map in squares of ${distance(task.Summary.Cell)}. One Send goes to both.`,
  ];
}

function facts(task) {
  const items = Math.max(...task.Quantities.map(q => q.Objects?.length ?? 0)), cells = task.Summary ?? task.Map;
  return [
    `It asks for ${task.Quantities.map(askedFor).join('; and ')}.`,
    items > 0 && `There ${are(items)} ${count(items, 'item')}. Do as many or as few as you like.`,
    task.Map && area(task),
    ...cadence(task),
    cells?.MaxCell > cells?.Cell && `Where a square has too few people, their readings count in a larger one, of up to ${distance(cells.MaxCell)}.`,
  ];
}

function trust(task, gateway) {
  const authority = new URL(gateway).host;
  const point = (lead, rest) => [element('b', {}, lead), ' ', rest];
  return [
    point('Three servers, not to team up.', 'Your readings are scrambled on this device. The organiser and two independent parties, called authorities, each run a server. ' +
      'None can unscramble your readings alone, but any two could.'),
    point('Their checks on each other.', 'A server that cheats in the working is caught. It can still stop the work, or leave people out. ' +
      'Parts of the checks are this project’s own, and there is no written proof of the whole.'),
    point('The organiser, with only the result.', task.HasNoise
      ? 'It has random noise added, so that it says little about any one person.'
      : `That needs ${task.MinUsers} people or more, and each value in it needs ${task.MinObservers}.`),
    point(`The authority at ${authority}.`, 'It sees your internet address. It must invite only real, separate people, since with made-up ones it could single you out.'),
    point(location.host === authority ? 'This page, which comes from there.' : `This page, which comes from ${location.host}.`,
      'Whoever serves it could change it to read what you enter. That must never be the organiser.'),
    task.ShowsPlaces && point('Results can show where you regularly are.', 'They are of small places, and come often. Do not measure at home, or anywhere else that you want to keep private.'),
    task.Revises && point('This task revises earlier results.', 'It takes readings that you have given before, and comparing the results can show what a few people changed.'),
  ];
}

export function showAbout({ Task: task, Gateway }) {
  say('purpose', purpose(task));
  draw('facts', task, () => list(facts(task)));
  draw('trust', task, () => list(trust(task, Gateway)));
  draw('terms', task.Descriptions, () => [
    ...task.Descriptions, `The organiser’s server (the cloud): ${task.Cloud}`, ...task.Authorities.map(id => `An authority: ${id}`),
  ].map(text => element('p', {}, text)));
}
