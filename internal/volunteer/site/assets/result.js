// The results that the page has kept: a map, and the volunteer's readings beside the crowd's values.
import { $, draw, element, say, table } from './dom.js';
import { drawMap } from './map.js';
import { homeOf, streetMap, subject, whereIs } from './places.js';
import { scoresOf } from './scores.js';
import { capital, count, day, moment, number, stretch, value } from './words.js';

// terms has, for each word that can stand beside a value, whether a line has it and what it means.
const terms = [
  ['±', line => !line.IsLabel && line.Uncertainty, 'says how sure the value is. About two times in three, the true average is within this much of it.'],
  ['One spot ±', line => line.Spread, 'says how much a single spot, or a single sensor, usually differs from that average.'],
  ['Disputed', line => line.Status === 'disputed', 'means that a third or more of the people agreed on a different value, so this one may be wrong.'],
  ['A tie', line => line.Status === 'tie', 'means that another answer is just as likely.'],
  ['Not settled', line => line.Status === 'unconverged', 'means that the working stopped early, so the value is rougher.'],
  ['Known', line => line.Status === 'reference', 'means that the organiser gave this value, as from an official station.'],
];
const remarks = { disputed: 'disputed', tie: 'a tie', unconverged: 'not settled', reference: 'known' };

function glossary(lines, hasWithheld) {
  const entry = (term, meaning) => element('p', { class: 'quiet' }, element('b', {}, term), ' ', meaning);
  return element('div', { class: 'glossary' }, terms.filter(([, isUsed]) => lines.some(isUsed)).map(([term, , meaning]) => entry(term, meaning)),
    hasWithheld && entry('Too few people', 'means that the value is kept back, since it could give away one person’s reading.'));
}

function crowd(line, unit) {
  if (!line) return element('small', {}, 'too few people');
  const margin = text => `±\u00a0${number(Number(text).toPrecision(2))}`;
  const notes = [!line.IsLabel && line.Uncertainty && margin(line.Uncertainty), line.Spread && `one spot ${margin(line.Spread)}`, line.Size && `${line.Size}\u00a0m square`, remarks[line.Status]];
  return [value(line, unit), line.Band && [' ', element('b', { class: 'band' }, line.Band)], ' ', element('small', { class: 'margin' }, notes.filter(Boolean).join(', '))].flat(2);
}

function titleOf({ Task, IsSummary, Start, End }) {
  if (IsSummary) return `${Task}, the summary from ${day(Start)}`;
  return Start ? `${Task}, ${End ? stretch(Start, End) : `from ${moment(Start)}`}` : Task;
}

async function save(result, read) {
  const href = URL.createObjectURL(new Blob([await read(result.CSV)], { type: 'text/csv' }));
  element('a', { href, download: `truths-${result.Run}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function noResult(result) {
  const why = result.TooFew ? 'Too few people took part to keep each one private.' : 'It was stopped, or went ahead without your readings.';
  return [
    element('p', { class: 'notice' }, `There is no result for “${titleOf(result)}”. ${why}`),
    !result.TooFew && element('details', {}, element('summary', {}, 'Details for the organiser'), result.Failure),
  ];
}

// maps has one for each quantity and time, with a list to pick from if there are several.
function maps(result, squares, home) {
  const layerOf = line => [line.Quantity, line.Time && !result.IsSummary && `from ${moment(line.Time)}`].filter(Boolean).join(', ');
  const layers = squares.map(layerOf), names = [...new Set(layers)], holder = element('div');
  const describe = square => {
    const { Min, Max } = square.Cell, [lat, lon] = [(Min[1] + Max[1]) / 2, (Min[0] + Max[0]) / 2], where = whereIs([lat, lon], result.Map, home);
    return [square.IsStation ? `The station, ${where}` : capital(where), ': ', crowd(square, result.Units[square.Quantity ?? '']), ' ',
      streetMap('See the place on OpenStreetMap', { mlat: lat.toFixed(5), mlon: lon.toFixed(5), zoom: 16 })];
  };
  const show = name => {
    const shown = squares.filter((_, i) => layers[i] === name), own = (result.Own ?? []).filter(({ Own }) => layerOf(Own) === name);
    holder.replaceChildren(drawMap({ squares: shown, own: own.map(({ Own }) => Own.Cell), area: result.Map, home, unit: result.Units[shown[0].Quantity ?? ''], describe }));
  };
  const latest = layerOf(squares.findLast(square => square.Quantity === squares[0].Quantity));
  show(latest);
  const options = names.map(name => element('option', { selected: name === latest }, name));
  const picker = element('select', { onchange: event => show(names[event.target.selectedIndex]) }, options);
  return [names.length > 1 && element('label', {}, 'Show on the map', picker), holder];
}

function describe(result, squares, home, read) {
  if (result.Failure) return noResult(result);
  const own = result.Own ?? [], crowds = own.map(each => each.Crowd);
  // A summary's are worked out, and have more digits than were measured.
  const rounded = line => result.IsSummary && !line.IsLabel ? { ...line, Value: Number(line.Value).toPrecision(3) } : line;
  const row = ({ Own, Crowd }) => [subject(Own, result, home), value(rounded(Own), result.Units[Own.Quantity]), crowd(Crowd, result.Units[Own.Quantity])];
  return [
    result.IsSummary && element('p', {}, element('b', {}, `The summary of ${[...new Set([day(result.Start), day(new Date(result.End) - 1)])].join(' to ')}.`),
      ' Each value is for that whole time. Yours are adjusted for how high the whole area was when you measured, and by any official station.'),
    element('p', {}, `${result.Users} people took part in “${result.Task}”, and it has ${count(result.Published, 'published value')}. Thank you!`),
    squares.length > 0 && maps(result, squares, home),
    table('Your readings beside the result', ['What', 'Yours', 'Result'], own, row),
    glossary([...crowds.filter(Boolean), ...squares], crowds.includes(null)),
    scoresOf(result),
    element('p', {}, element('button', { type: 'button', id: 'download', onclick: () => save(result, read) }, 'Save the whole result, for a spreadsheet')),
  ];
}

let latest, wanted;

async function showResult(result, home, read) {
  wanted = result;
  const stored = result?.Squares && await read(result.Squares);
  if (wanted !== result) return;
  const squares = () => stored ? JSON.parse(new TextDecoder().decode(stored)) : [];
  draw('result', [result, home], () => result ? describe(result, squares(), home, read) : []);
}

export function showResults(view, read) {
  const newestFirst = [...view.Results ?? []].reverse(), newest = JSON.stringify(newestFirst[0] && [titleOf(newestFirst[0]), newestFirst[0].Run]) ?? '';
  // Summaries head the list, or two days of hours would bury them.
  const results = [...newestFirst].sort((a, b) => b.IsSummary - a.IsSummary), titles = results.map(titleOf);
  if (latest !== undefined && newest && newest !== latest) say('spoken', 'There is a new result.');
  latest = newest;
  $('results').hidden = !results.length;
  $('result-choice').hidden = results.length < 2;
  const first = newestFirst.find(result => result.Task === view.Task?.Name) ?? newestFirst[0];
  draw('which-result', [newest, titles, view.Task?.Name], () => results.map((result, i) => element('option', { selected: result === first }, titles[i])));
  $('which-result').onchange = () => showResult(results[$('which-result').selectedIndex], homeOf(view.HomeAnswer), read);
  $('which-result').onchange();
}
