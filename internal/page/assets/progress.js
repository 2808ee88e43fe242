// The cards at the top: the run, its users, and its convergence.
import {$, element, notify, say, shape} from './dom.js';
import {brief, clock, count, day, deadlineOf, duration, moment, plural, sentence} from './format.js';

const stages = {
  waiting: 'Waiting', joining: 'Users joining', dealing: 'Dealing keys', collecting: 'Collecting', computing: 'Computing',
  unmasking: 'Unmasking', attesting: 'Signing', delivering: 'Delivering', over: 'Finished',
};
// Users of an mpc run upload while they join, and have no part in its rounds.
const {dealing, collecting, ...mpcStages} = {...stages, joining: 'Users uploading', unmasking: 'Opening the result'};

export function fill(id, part, whole) {
  $(id).style.width = `${whole ? Math.min(100, 100 * part / whole) : 0}%`;
}

// showProgress fills the cards from a past window, if there is one, and otherwise from the cloud's status.
export function showProgress(status, past) {
  const mpc = status.protocol === 'mpc', titles = mpc ? mpcStages : stages, stuck = status.awaited?.length > 0;
  const title = status.failure ? 'No result' : stuck ? 'Held up' : titles[status.stage] ?? 'Starting';
  notify('awaited', stuck && `The cloud cannot reach ${status.awaited.join(', or ')}. It keeps trying, and the run waits meanwhile.`);
  notify('failure', !past && status.failure && sentence(`The run has no result: ${status.failure}`));
  notify('meanwhile', past && status.stage !== 'over' && `The current run: ${title.toLowerCase()}.`);
  document.body.classList.toggle('failed', Boolean(past ? past.withheld : status.failure));
  say('run-title', past?.recurs ? `Run for ${moment(past.window)}` : 'Run');
  showSteps(titles, past ? {stage: 'over'} : status);
  if (past) return showPast(past, status);
  say('stage', title);
  say('stage-note', stuck ? 'A server does not answer' : stageNote(status, mpc));
  showUsers(status, mpc);
  showConvergence(status.rounds, mpc);
}

function showPast({withheld, converged, rounds, users, stayed, window}, status) {
  say('stage', withheld ? 'Withheld' : !converged && stayed < users ? 'Ended early' : 'Finished');
  say('stage-note', withheld ? '' : `After ${plural(rounds, 'round')}`);
  say('users', withheld ? '–' : count(stayed));
  say('users-of', withheld ? '' : `of ${count(users)}`);
  say('users-note', withheld ? '' : stayed < users ? 'stayed to the end' : 'took part');
  fill('users-bar', stayed, users);
  // The cloud remembers how the estimates moved only for the run that it has just had.
  const remembered = Date.parse(window ?? 0) === Date.parse(status.start ?? 0) && status.rounds.some(round => round.moved > 0);
  if (remembered) return showConvergence(status.rounds);
  $('convergence').replaceChildren(element('p', {className: 'quiet'}, withheld ? 'There were no estimates' : `${converged ? 'Settled' : 'Not settled'} after ${plural(rounds, 'round')}`));
}

function showSteps(titles, status) {
  const reached = Object.keys(titles).indexOf(status.stage);
  $('steps').replaceChildren(...Object.values(titles).slice(1).map((title, i) =>
    element('span', {title, className: i + 1 < reached || status.stage === 'over' ? 'done' : i + 1 === reached ? 'now' : ''})));
}

function stageNote({stage, rounds, deadline, now, start, end}, mpc) {
  const left = (Date.parse(deadline) - Date.parse(now)) / 1000, closed = (rounds.at(-1)?.round ?? -1) + 1;
  const inRound = mpc ? stage === 'computing' : ['collecting', 'computing', 'unmasking'].includes(stage);
  return [
    stage === 'waiting' && !(left > 0) && 'For the next run',
    inRound && closed > 0 && `Round ${closed}`,
    ['delivering', 'over'].includes(stage) && closed > 0 && `After ${plural(closed, 'round')}`,
    start && end && stage !== 'over' && (day(start) === day(end) ? `${clock(start)}–${clock(end)}` : `${day(start)} to ${day(end)}`),
    stage !== 'over' && left > 0 && `${stage === 'waiting' ? '' : 'up to '}${duration(left)} left`,
    ['waiting', 'joining'].includes(stage) && left > 0 && `until ${deadlineOf(deadline)}`,
  ].filter(Boolean).join(' · ');
}

function showUsers({stage, users, answered, expected, least, rounds, failure}, mpc) {
  const last = rounds.at(-1);
  let [part, whole, note] = [users, expected, 'have joined'];
  if (mpc) note = stage === 'waiting' ? 'upload when a run opens' : 'have uploaded';
  else if (['collecting', 'unmasking'].includes(stage)) [part, whole, note] = [answered, users, 'have answered this round'];
  else if (last && !['joining', 'dealing'].includes(stage)) [part, whole, note] = [last.answered, last.asked, 'answered the last round'];
  else if (stage === 'waiting') note = 'join when a run opens';
  if (failure || ['starting', 'waiting', 'joining'].includes(stage)) {
    whole ||= users < least ? least : 0;
    note += stage === 'joining' && users < least ? `; ${count(least - users)} more needed, for the minimum of ${count(least)}` : `; a result needs ${count(least)}`;
  }
  say('users', stage === 'waiting' && !part ? '–' : count(part));
  say('users-of', whole ? `of ${count(whole)}` : '');
  say('users-note', note);
  fill('users-bar', part, whole || part);
}

// The scale is logarithmic, since each round moves a fraction of the one before.
function showConvergence(rounds, mpc) {
  const chart = $('convergence'), moves = rounds.filter(round => round.moved > 0);
  const reason = mpc ? 'The estimates stay on shares, so no server sees them move' : 'No estimates have moved yet';
  if (!moves.length) return chart.replaceChildren(element('p', {className: 'quiet'}, reason));
  const powers = moves.map(round => Math.log10(round.moved)), first = moves[0].round, last = moves.at(-1).round;
  const low = Math.floor(Math.min(...powers)), high = Math.max(low + 1, Math.ceil(Math.max(...powers)));
  const left = 50, right = chart.clientWidth - 6, bottom = chart.clientHeight - 16;
  const x = round => left + (right - left) * (last > first ? (round - first) / (last - first) : 0.5);
  const y = power => bottom - (bottom - 6) * (power - low) / (high - low);
  const share = moved => `${brief(100 * moved, 2)}%`;
  const svg = shape('svg', {role: 'img', 'aria-label': `The estimates moved by ${share(moves.at(-1).moved)} in round ${last}`});
  for (const power of high - low === 2 ? [low, low + 1, high] : [low, high]) {
    svg.append(shape('path', {class: 'rule', d: `M${left},${y(power)}H${right}`}),
      shape('text', {x: left - 7, y: y(power) + 4, 'text-anchor': 'end'}, share(10 ** power)));
  }
  svg.append(shape('polyline', {class: 'line', points: moves.map((round, i) => [x(round.round), y(powers[i])]).join(' ')}));
  const spacing = Math.ceil(moves.length * 30 / (right - left));
  moves.forEach((round, i) => {
    if (spacing <= 3) {
      svg.append(shape('circle', {class: 'dot', cx: x(round.round), cy: y(powers[i]), r: 3},
        shape('title', {}, `Round ${round.round}: moved ${share(round.moved)}, ${round.answered} of ${round.asked} answered`)));
    }
    if (i % spacing === 0) svg.append(shape('text', {x: x(round.round), y: bottom + 15, 'text-anchor': 'middle'}, round.round));
  });
  chart.replaceChildren(svg);
}
