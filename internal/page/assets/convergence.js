// How far the estimates moved in each round.
import {$, element, shape} from './dom.js';
import {brief} from './format.js';

const share = moved => `${brief(100 * moved, 2)}%`;

export const explainConvergence = text => $('convergence').replaceChildren(element('p', {className: 'quiet'}, text));

// The scale is logarithmic, since each round moves a fraction of the one before. Labels often do not move at all,
// so those rounds have a line of their own under it.
export function showConvergence(rounds) {
  const chart = $('convergence'), estimated = rounds.filter(({phase}) => phase === 'weights');
  const moves = rounds.filter(round => round.moved > 0 || estimated.indexOf(round) > 0); // the first has nothing to move from
  const powers = moves.filter(({moved}) => moved > 0).map(({moved}) => Math.log10(moved));
  if (!powers.length) return explainConvergence(moves.length ? 'No answer has changed since the first round' : 'No estimates have moved yet');
  const least = Math.floor(Math.min(...powers)), high = Math.max(least + 1, Math.ceil(Math.max(...powers)));
  const hasStill = powers.length < moves.length, low = hasStill ? least - (high - least) / 2 : least;
  const first = moves[0].round, last = moves.at(-1).round;
  const left = 50, right = chart.clientWidth - 6, bottom = chart.clientHeight - 16;
  const x = round => left + (right - left) * (last > first ? (round - first) / (last - first) : 0.5);
  const y = moved => bottom - (bottom - 6) * (moved ? (Math.log10(moved) - low) / (high - low) : 0);
  const svg = shape('svg', {role: 'img', 'aria-label': `The estimates moved by ${share(moves.at(-1).moved)} in round ${last}`});
  for (const moved of [10 ** high, 10 ** least, ...(hasStill ? [0] : [])]) {
    svg.append(shape('path', {class: 'rule', d: `M${left},${y(moved)}H${right}`}),
      shape('text', {x: left - 7, y: y(moved) + 4, 'text-anchor': 'end'}, moved ? share(moved) : 'none'));
  }
  svg.append(shape('polyline', {class: 'line', points: moves.map(({round, moved}) => [x(round), y(moved)]).join(' ')}));
  const spacing = Math.ceil(moves.length * 30 / (right - left));
  moves.forEach(({round, moved, answered, asked}, i) => {
    if (spacing <= 3) {
      svg.append(shape('circle', {class: 'dot', cx: x(round), cy: y(moved), r: 3},
        shape('title', {}, `Round ${round}: moved ${share(moved)}, ${answered} of ${asked} answered`)));
    }
    if (i % spacing === 0) svg.append(shape('text', {x: x(round), y: bottom + 15, 'text-anchor': 'middle'}, round));
  });
  chart.replaceChildren(svg);
}
