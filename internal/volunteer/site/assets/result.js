import { $, draw, element, say, table } from './dom.js';
import { count, moment, number, standing, subject, value } from './words.js';

const doubts = { disputed: 'disputed', tie: 'a tie', unconverged: 'not settled', reference: 'a known answer' };

function crowd(line, unit) {
  if (!line) return element('small', {}, 'too few people');
  const margin = !line.IsLabel && line.Uncertainty && `±\u00a0${number(Number(line.Uncertainty).toPrecision(2))}`;
  return [value(line, unit), element('small', {}, [margin, line.Size && `${line.Size}\u00a0m square`, doubts[line.Status]].filter(Boolean).join(', '))];
}

const score = s => element('div', { class: 'score' },
  element('p', {}, `Your reliability${s.Quantity && ` for ${s.Quantity}`}: `, element('b', {}, s.Reliability.toFixed(2))),
  element('p', { class: 'quiet' }, `You were ${standing(s.Reliability)}.`, s.Standing > 0 && ` Over recent results you have ${s.Standing.toFixed(2)}.`));

async function save(result, read) {
  const href = URL.createObjectURL(new Blob([await read(result.CSV)], { type: 'text/csv' }));
  element('a', { href, download: `truths-${result.Run}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function describe(result, read) {
  if (result.Failure) return element('p', { class: 'notice' }, `There is no result for “${result.Task}”. The reason given is: ${result.Failure}.`);
  return [
    element('p', {}, `${result.Users} people took part in “${result.Task}”, and it has ${count(result.Published, 'published value')}. Thank you!`),
    result.Scores?.map(score) ?? [],
    element('p', { class: 'quiet' }, result.Scores
      ? 'Reliability runs from 0 to 1, and 0.5 is average for this crowd. It was worked out on this device, and nobody else sees it.'
      : 'Your reliability is unknown: none of your readings could be compared with other people’s.'),
    table('Your readings beside the result', ['What', 'Yours', 'Result'], result.Own ?? [], ({ Own, Crowd }) =>
      [subject(Own), value(Own, result.Units[Own.Quantity]), crowd(Crowd, result.Units[Own.Quantity])]),
    element('p', {}, element('button', { type: 'button', id: 'download', onclick: () => save(result, read) }, 'Save the whole result (CSV)')),
  ];
}

let latest;

export function showResults(view, read) {
  const results = [...view.Results ?? []].reverse(), titles = results.map(r => r.Start ? `${r.Task}, from ${moment(r.Start)}` : r.Task);
  const newest = JSON.stringify([titles[0], results[0]?.Run]);
  if (latest && newest !== latest && results.length) {
    say('spoken', 'There is a new result, at the top of the page.');
  }
  latest = newest;
  $('results').hidden = !results.length;
  $('result-choice').hidden = results.length < 2;
  draw('which-result', [newest, titles], () => titles.map(title => element('option', {}, title)));
  const show = () => {
    const chosen = results[$('which-result').selectedIndex];
    draw('result', chosen, () => chosen ? describe(chosen, read) : []);
  };
  $('which-result').onchange = show;
  show();
}
