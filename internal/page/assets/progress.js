// The cards of a run: its stage, its users, and its convergence.
import {explainConvergence, showConvergence} from './convergence.js';
import {$, element, notify, say} from './dom.js';
import {clock, count, day, deadlineOf, duration, moment, plural, sentence} from './format.js';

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
  // Under mpc the estimates stay on shares, so no server sees them move.
  $('convergence-card').hidden = (past ?? status).protocol === 'mpc';
  if (past) return showPast(past, status);
  say('stage', title);
  say('stage-note', stuck ? 'A server does not answer' : stageNote(status, mpc));
  showUsers(status, mpc);
  showConvergence(status.rounds);
}

function showPast({withheld, converged, rounds, users, stayed, window}, status) {
  say('stage', withheld ? 'Withheld' : !converged && stayed < users ? 'Ended early' : 'Finished');
  say('stage-note', withheld ? '' : `After ${plural(rounds, 'round')}`);
  say('users', withheld ? '–' : count(stayed));
  say('users-of', withheld ? '' : `of ${count(users)}`);
  say('users-note', withheld ? '' : stayed < users ? 'stayed to the end' : 'took part');
  fill('users-bar', stayed, users);
  // The cloud remembers how the estimates moved only for the run that it has just had.
  const remembered = Date.parse(window ?? 0) === Date.parse(status.start ?? 0) && status.rounds.length > 0;
  if (remembered) return showConvergence(status.rounds);
  explainConvergence(withheld ? 'There were no estimates' : `${converged ? 'Settled' : 'Not settled'} after ${plural(rounds, 'round')}`);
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
  // A cloud that is starting has yet to read any uploads that it saved before.
  const isUncounted = stage === 'starting' || stage === 'waiting' && !users;
  if (stage === 'starting') note = 'are counted once the run is open';
  else if (mpc) note = stage === 'waiting' ? 'upload when a run opens' : 'have uploaded';
  else if (['collecting', 'unmasking'].includes(stage)) [part, whole, note] = [answered, users, 'have answered this round'];
  else if (last && !['joining', 'dealing'].includes(stage)) [part, whole, note] = [last.answered, last.asked, 'answered the last round'];
  else if (stage === 'waiting') note = 'join when a run opens';
  if (failure || ['waiting', 'joining'].includes(stage)) {
    whole ||= users < least ? least : 0;
    note += stage === 'joining' && users < least ? `; ${count(least - users)} more needed, for the minimum of ${count(least)}` : `; a result needs ${count(least)}`;
  }
  say('users', isUncounted ? '–' : count(part));
  say('users-of', whole && !isUncounted ? `of ${count(whole)}` : '');
  say('users-note', note);
  fill('users-bar', part, whole || part);
}
