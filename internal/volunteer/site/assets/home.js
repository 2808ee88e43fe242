// Asking where home is, and showing what is left out near it.
import { $, draw, element, say } from './dom.js';
import { locate } from './locate.js';
import { count, position } from './words.js';

// A rougher position could leave the real home outside the gap.
const roughest = 100;

function stateOf(answer) {
  if (answer === 'guess') return 'Saved. Your home is taken to be where most of your walks begin or end. With only a few walks, that can be several places, or the wrong one.';
  if (answer === 'none') return 'Saved. Nothing is left out, so the map can show where you measure most.';
  return answer && `Saved. Your home is at ${position(...answer.split(','))}.`;
}

function showPosition() {
  $('home-position').hidden = $('home-lat').disabled = $('home-lon').disabled = !$('home-typed').checked;
}

let shown;

function showAnswer(answer) {
  if (answer === shown) return;
  shown = answer;
  $('home-form').reset();
  if (answer === 'guess' || answer === 'none') {
    $(`home-${answer}`).checked = true;
  } else if (answer) {
    $('home-typed').checked = true;
    [$('home-lat').value, $('home-lon').value] = answer.split(',');
  }
  showPosition();
  say('home-state', stateOf(answer));
}

function nearHome({ Home, Summary }) {
  const item = o => element('li', {}, `${count(o.Count, 'reading')} of ${o.File || 'what you entered'}. `, o.File && element('small', {}, (o.Examples ?? []).slice(0, 3).join('; ')));
  return element('div', { class: 'notice' }, `Left out of the ${Summary ? 'summary' : 'map'}, as too near your home:`, element('ul', {}, Home.LeftOut.map(item)),
    Summary && 'They can still count in the result for the area, which shows no street.');
}

export function showHome(view) {
  const home = view.Home;
  $('home').hidden = !home;
  draw('near-home', [home?.LeftOut, Boolean(view.Summary)], () => home?.LeftOut && nearHome(view));
  if (!home) return;
  say('home-why', `A fine map could show where you live. So this device leaves out your readings in a circle ${(2 * home.Radius).toLocaleString('en')} m across. Your home is inside it, and not at its middle. Your answer never leaves it.`);
  showAnswer(home.Answer);
}

async function chosen() {
  if ($('home-guess').checked) return 'guess';
  if ($('home-none').checked) return 'none';
  if ($('home-typed').checked) return `${Number($('home-lat').value)},${Number($('home-lon').value)}`;
  say('home-state', 'Finding your position…');
  const { Lat, Lon } = await locate(roughest, 'I will type it');
  return `${Lat},${Lon}`;
}

export function startHome(act) {
  $('home-form').onchange = showPosition;
  $('home-form').onsubmit = async event => {
    event.preventDefault();
    say('home-failure', '');
    try {
      const view = await act({ Action: 'home', Home: await chosen() });
      say('home-failure', view.Failure);
    } catch (error) {
      say('home-failure', error.message);
    }
    say('home-state', stateOf(shown));
  };
}
