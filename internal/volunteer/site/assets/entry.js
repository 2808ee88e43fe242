// The form for a reading that has a place or a time.
import { $, draw, element, say } from './dom.js';
import { field } from './field.js';
import { locate } from './locate.js';
import { fates } from './words.js';

let task, act, typingKey, isRestored = false;

const inputs = () => [...$('values').querySelectorAll('input, select')];

// hasEntry reports whether a value stands in the form, and has not been added.
export const hasEntry = () => !$('entry').hidden && inputs().some(input => input.value.trim());

// A reading in the wrong square would spoil that one's value. A map of one area has no squares.
function roughest() {
  const cell = task.Summary?.Cell || task.Map.Cell;
  return cell ? Math.max(cell / 4, 25) : 1000;
}

async function place() {
  if (!$('here').checked) return $('place').value;
  say('added', 'Finding your position…');
  return locate(roughest(), 'Somewhere else');
}

function outcomeOf({ Fate, Reason }) {
  if (Fate === 'unusable') return `Added, but it is left out${Reason ? `, since it ${Reason}` : ''}.`;
  return Fate === 'missed' || Fate === 'at-home' ? `Added, but it will not be sent. ${fates[Fate][1]}` : 'Added.';
}

async function add() {
  const given = task.Quantities.map((q, i) => ({ Quantity: q.Name, Text: inputs()[i].value.trim() })).filter(each => each.Text);
  if (!given.length) {
    inputs()[0].focus();
    throw new Error('Enter a reading first.');
  }
  const shared = { Object: $('object').disabled ? '' : $('object').value };
  if (task.Start) shared.Time = $('now').checked ? new Date() : new Date($('time').value);
  if (task.Map) shared.Place = await place();
  const view = await act({ Action: 'type', Typed: given.map(each => ({ ...shared, ...each })) });
  if (view.Failure) throw new Error(view.Failure.Words);
  for (const input of inputs()) input.value = '';
  if (isRestored) $('here').checked = $('now').checked = true; // or the next reading would get this one's place and time
  isRestored = false;
  showFields();
  $('entry').dispatchEvent(new Event('input', { bubbles: true }));
  return outcomeOf(view.Typed.at(-1));
}

let adding;

// addEntry adds what stands in the form, once however often it is asked, and reports whether that worked.
export function addEntry() {
  const report = (words, isAdded) => {
    adding = null;
    say('added', words);
    $('added').className = isAdded ? '' : 'notice bad';
    $('added').scrollIntoView({ block: 'nearest' });
    return isAdded;
  };
  if (!$('entry').reportValidity()) return false;
  $('added').className = '';
  return adding ??= add().then(words => report(words, true), error => report(error.message, false));
}

function offerTime(time) {
  $('then').checked = true;
  $('time').value = new Date(time - 60000 * time.getTimezoneOffset()).toISOString().slice(0, 16);
}

function keepTyping() {
  if (!hasEntry()) return forgetTyping();
  const time = $('now').checked ? new Date() : new Date($('time').value);
  const typing = { name: task.Name, texts: inputs().map(input => input.value), object: $('object').value, place: $('place').value, time };
  localStorage.setItem(typingKey, JSON.stringify(typing));
}

export const forgetTyping = () => localStorage.removeItem(typingKey);

// restoreTyping brings back a reading that was not added before the page closed. It is no longer of here and now.
function restoreTyping() {
  const typing = JSON.parse(localStorage.getItem(typingKey));
  if (typing?.name !== task.Name) return;
  inputs().forEach((input, i) => input.value = typing.texts[i] ?? '');
  $('object').value = typing.object;
  $('place').value = typing.place;
  $('elsewhere').checked = true;
  if (typing.time) offerTime(new Date(typing.time));
  isRestored = true;
  say('added', 'You typed this earlier, and did not add it. Check it and add it, or empty it.');
}

function showFields() {
  $('place-field').hidden = $('here').checked;
  $('time-field').hidden = $('now').checked;
  for (const id of ['object', 'place', 'time']) {
    $(id).required = !$(id).closest('#entry [hidden]');
    $(id).disabled = !$(id).required;
  }
}

export function showEntry(view) {
  const isFirstShowing = !task;
  task = view.Task;
  const listed = [...new Set(task.Quantities.flatMap(q => q.Objects ?? []))];
  draw('values', task.Quantities, () => {
    const isUnderWay = new Date(task.Start) <= Date.now() && Date.now() < new Date(task.End);
    if (task.Start && !task.Every && !isUnderWay) offerTime(new Date(task.Start));
    $('objects').replaceChildren(...listed.slice(0, 5000).map(name => element('option', { value: name })));
    return task.Quantities.map((q, i) => field(q, { id: `value-${i}` }));
  });
  if (isFirstShowing) restoreTyping();
  $('object-field').hidden = !listed.length;
  $('where').hidden = !task.Map;
  $('when').hidden = !task.Start;
  showFields();
}

export function startEntry(perform, folder) {
  act = perform;
  typingKey = `soothsum typing ${folder}`;
  $('entry').oninput = keepTyping;
  $('entry').onchange = showFields;
  $('entry').onsubmit = event => {
    event.preventDefault();
    addEntry();
  };
}
