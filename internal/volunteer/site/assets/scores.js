// What a result says of the volunteer's own readings, and of its sensor.
import { element } from './dom.js';
import { count, number } from './words.js';

function standing(score) {
  if (score >= 0.6) return 'closer to the result than most';
  return score >= 0.4 ? 'about as close to the result as most' : 'further from the result than most';
}

const score = s => element('div', { class: 'score' },
  element('p', {}, `You were ${standing(s.Reliability)}${s.Quantity && `, for ${s.Quantity}`}.`),
  element('p', { class: 'quiet' }, 'Your reliability is ', element('b', {}, s.Reliability.toFixed(2)), '.', s.Standing > 0 && ` Over recent results it is ${s.Standing.toFixed(2)}.`),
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

export const scoresOf = result => [
  ...result.Scores?.map(score) ?? [],
  ...result.Sensors?.map(s => sensor(s, result.Units[s.Quantity])) ?? [],
  element('p', { class: 'quiet' }, aboutScores(result)),
];
