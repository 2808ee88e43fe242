import { $, draw, element, say, table } from './dom.js';
import { count, day, moment, number, standing, subject, value } from './words.js';

const doubts = { disputed: 'disputed', tie: 'a tie', unconverged: 'not settled', reference: 'a known answer' };

function crowd(line, unit) {
  if (!line) return element('small', {}, 'too few people');
  const margin = !line.IsLabel && line.Uncertainty && `±\u00a0${number(Number(line.Uncertainty).toPrecision(2))}`;
  const spread = line.Spread && `at one spot ±\u00a0${number(Number(line.Spread).toPrecision(2))}`;
  return [value(line, unit), line.Band && element('b', { class: 'band' }, line.Band), element('small', {}, [margin, spread, line.Size && `${line.Size}\u00a0m square`, doubts[line.Status]].filter(Boolean).join(', '))];
}

const score = s => element('div', { class: 'score' },
  element('p', {}, `Your reliability${s.Quantity && ` for ${s.Quantity}`}: `, element('b', {}, s.Reliability.toFixed(2))),
  element('p', { class: 'quiet' }, `You were ${standing(s.Reliability)}.`, s.Standing > 0 && ` Over recent results you have ${s.Standing.toFixed(2)}.`),
  s.Faulty && element('p', { class: 'notice bad' }, 'Your sensor may be faulty: it is far from other people’s, in many of the same places. Check it, and its unit.'));

function sensor(s, unit) {
  const mean = n => `${number(n.toPrecision(3))} ${unit ?? ''}`.trim();
  return element('div', { class: 'sensor' },
    element('p', {}, `Over ${count(s.Values, 'recent value')}${s.Quantity && ` of ${s.Quantity}`}, yours averaged ${mean(s.Own)}, and the area’s ${mean(s.Area)}.`),
    s.Stuck && element('p', { class: 'notice bad' }, 'Your sensor seems stuck: it has hardly changed while the area has. Check it, or restart it.'));
}

function aboutScores(result) {
  if (result.Scores) return 'Reliability runs from 0 to 1, and 0.5 is average for this crowd. It was worked out on this device, and nobody else sees it.';
  if (result.Sensors) return 'A sound sensor can differ from its area, as it does beside a main road. So this result gives no reliability.';
  return 'Your reliability is unknown: none of your readings could be compared with other people’s.';
}

function titleOf(result) {
  if (result.IsSummary) return `${result.Task}, the summary from ${day(result.Start)}`;
  return result.Start ? `${result.Task}, from ${moment(result.Start)}` : result.Task;
}

async function save(result, read) {
  const href = URL.createObjectURL(new Blob([await read(result.CSV)], { type: 'text/csv' }));
  element('a', { href, download: `truths-${result.Run}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function describe(result, read) {
  if (result.Failure) return element('p', { class: 'notice' }, `There is no result for “${result.Task}”. The reason given is: ${result.Failure}.`);
  return [
    result.IsSummary && element('p', {}, element('b', {}, `The summary of ${day(result.Start)} to ${day(new Date(result.End) - 1)}.`),
      ' Values are for the whole period: yours are set against the area’s level at the times that you measured.'),
    element('p', {}, `${result.Users} people took part in “${result.Task}”, and it has ${count(result.Published, 'published value')}. Thank you!`),
    result.Scores?.map(score) ?? [],
    result.Sensors?.map(s => sensor(s, result.Units[s.Quantity])) ?? [],
    element('p', { class: 'quiet' }, aboutScores(result)),
    table('Your readings beside the result', ['What', 'Yours', 'Result'], result.Own ?? [], ({ Own, Crowd }) =>
      [subject(Own, result.IsOneArea), value(Own, result.Units[Own.Quantity]), crowd(Crowd, result.Units[Own.Quantity])]),
    element('p', {}, element('button', { type: 'button', id: 'download', onclick: () => save(result, read) }, 'Save the whole result (CSV)')),
  ];
}

let latest;

export function showResults(view, read) {
  const results = [...view.Results ?? []].reverse(), titles = results.map(titleOf);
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
