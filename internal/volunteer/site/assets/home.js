// Asking where home is, and showing what is left out near it.
import { $, say, tell } from './dom.js';
import { locate } from './locate.js';
import { distance, homeOf, whereIs } from './places.js';
import { are, count } from './words.js';

// A rougher position could leave the real home outside the gap.
const roughest = 100;

let shown, state = '';

function stateOf(answer, map) {
  if (answer === 'guess') return 'Saved. Your home is taken to be where most of your walks begin or end. With only a few walks, that can be several places, or the wrong one.';
  if (answer === 'none') return 'Saved. Nothing is left out, so the map can show where you measure most.';
  return answer && `Saved. Your home is ${whereIs(homeOf(answer), map)} of the area.`;
}

function showField() {
  $('home-field').hidden = $('home-place').disabled = !$('home-typed').checked;
}

function nearHome({ Home, Task }) {
  const total = Home.LeftOut;
  if (!total) return '';
  const leftOut = `${count(total, 'reading')} near your home, or on your usual way there, ${are(total)} kept off the map.`;
  return Task.Summary ? `${leftOut} ${total === 1 ? 'It' : 'They'} can still count in the result for the area, which shows no street.` : leftOut;
}

export function showHome(view) {
  const home = view.Home;
  $('home').hidden = !home;
  if (!home) return;
  say('near-home', nearHome(view));
  say('home-why', `A detailed map could show where you live. So this device leaves out your readings in a circle ${distance(2 * home.Radius)} across. Your home is inside it, but not at its middle. It can also leave out your usual ways home. Your answer stays on this device.`);
  if (home.Answer === shown) return;
  shown = home.Answer;
  state = stateOf(shown, view.Task.Map);
  say('home-state', state);
  say('home-question', shown ? 'Change where your home is' : 'Where is your home?');
  $('home-part').open = !shown;
  $('home-form').reset();
  showField();
}

async function chosen() {
  if ($('home-guess').checked) return 'guess';
  if ($('home-none').checked) return 'none';
  if ($('home-typed').checked) return $('home-place').value.replace(/[()]/g, '');
  say('home-state', 'Finding your position…');
  return locate(roughest, 'I will copy it from a map app');
}

export function startHome(act) {
  $('home-form').onchange = showField;
  $('home-form').onsubmit = async event => {
    event.preventDefault();
    tell('home-failure', null);
    try {
      const { Failure } = await act({ Action: 'home', Home: await chosen() });
      tell('home-failure', Failure);
      if (!Failure) $('home-title').focus();
    } catch (error) {
      tell('home-failure', { Words: error.message });
    }
    say('home-state', state);
  };
}
