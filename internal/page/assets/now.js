// The card at the top: each quantity's newest level for the whole area, with its band in words.
import {get} from './api.js';
import {$, element} from './dom.js';
import {bandLimits, describe, duration, percent, period, plural, remarkOn} from './format.js';

// A level is called the present one until its time began this many seconds ago. An hour's comes soon after the hour ends.
const presentFor = 2.5 * 3600;

let levels = [], hasMap, drawn;

export async function loadLevels() {
  ({levels, has_map: hasMap} = await get('api/now'));
}

// showLevels gives the chosen quantity in full, and the others in a line each. now is the cloud's time.
export function showLevels(now, name) {
  const main = levels.find(({quantity}) => quantity.name === name) ?? levels[0];
  $('now').hidden = !main;
  if (!main) return;
  const card = element('div', {}, ...inFull(main, Date.parse(now)), ...levels.filter(level => level !== main).map(level => inBrief(level, main)));
  // The same card is left alone, or text that the visitor has selected would be lost at each poll.
  if (drawn?.isEqualNode(card) && $('now').contains(drawn)) return;
  drawn = card;
  $('now').replaceChildren(card);
}

// Over several cells, a label's uncertainty is the share of the area that has another.
function valueOf({quantity, truth, cells}) {
  if (quantity.labels && cells > 1) return `${truth.value} in about ${percent(1 - truth.uncertainty)} of the measured area`;
  return describe(truth, quantity);
}

function areaOf({quantity, cells}) {
  if (quantity.sites === 1) return 'whole area';
  return `${cells > 1 && !quantity.labels ? 'average of' : 'from'} ${plural(cells, 'cell')}`;
}

function inFull(level, now) {
  const {quantity, truth, start, end} = level, name = quantity.name || 'Level';
  if (!truth) return [element('h2', {}, name), element('p', {}, 'There is no recent level. Too few people have sent readings.')];
  const isPresent = (now - Date.parse(start)) / 1000 < presentFor, age = (now - Date.parse(end)) / 1000;
  const facts = [
    period(start, end), !isPresent && age > 0 && `${duration(age)} ago`,
    hasMap && areaOf(level), remarkOn(truth),
  ];
  const value = valueOf({...level, truth: {...truth, band: undefined}});
  const answer = truth.band ? [element('strong', {}, truth.band), ' ', value] : [element('strong', {}, value)];
  return [
    element('h2', {}, isPresent ? `${name} now` : `Latest ${quantity.name || 'level'}`, ' ', element('small', {}, facts.filter(Boolean).join(' · '))),
    element('p', {className: 'answer'}, ...answer),
    ...(truth.band ? [bandScale(quantity, truth.band)] : []),
  ];
}

function bandScale(quantity, current) {
  const steps = quantity.bands.map(({name}, i) =>
    element('li', {ariaCurrent: String(name === current)}, element('span', {}, name), ' ', element('span', {}, bandLimits(quantity.bands, i))));
  return element('ol', {className: 'bands', ariaLabel: 'The bands'}, ...steps);
}

function inBrief(level, main) {
  const {quantity, truth, start, end} = level;
  const when = truth && start !== main.start ? ` (${period(start, end)})` : '';
  return element('p', {className: 'quiet'}, `${quantity.name}: ${truth ? valueOf(level) : 'no recent level'}${when}`);
}
