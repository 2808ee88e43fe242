// The ways to give readings: answering items, typing readings, and picking files.
import { $, draw, element, say } from './dom.js';
import { locate } from './locate.js';
import { count, moment, number, position } from './words.js';

const perPage = 10, mostChips = 6, mostListed = 50;
let task, typed, act, page = 0;

const fold = text => text.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase();
const nameOf = q => `${q.Name || (q.Kind === 'label' ? 'Label' : 'Reading')}${q.Unit ? ` (${q.Unit})` : ''}`;
const given = (q, text) => q.Kind === 'label' ? { Quantity: q.Name, Label: text } : { Quantity: q.Name, Value: Number(text) };

function field(q, label, attributes, current = '') {
  const input = q.Kind === 'label'
    ? element('select', attributes, ['', ...q.Labels].map(text => element('option', { value: text }, text || 'No answer')))
    : element('input', { type: 'number', step: 'any', min: q.Range[0], max: q.Range[1], inputmode: q.Range[0] >= 0 && 'decimal', ...attributes });
  input.value = current;
  return element('label', {}, label, input);
}

const answerTo = (q, item) => typed.find(row => row.Object === item && row.Quantity === q.Name);

async function answer(q, item, input) {
  if (!input.reportValidity()) return;
  const view = await act({ Action: input.value ? 'answer' : 'unanswer', Typed: [{ Object: item, ...given(q, input.value) }] });
  say('added', view.Failure);
}

function question([q, item], i) {
  const old = answerTo(q, item), onchange = event => answer(q, item, event.target);
  const title = q.Name || q.Unit ? `${item}: ${nameOf(q)}` : item;
  if (q.Kind !== 'label' || q.Labels.length > mostChips) return field(q, title, { id: `item-${i}`, onchange }, old && (old.Label || old.Value));
  return element('fieldset', {}, element('legend', {}, title), element('div', { class: 'chips' }, [...q.Labels, ''].map((label, k) =>
    element('label', {}, element('input', { type: 'radio', id: `item-${i}-${k}`, name: `item-${i}`, value: label, checked: label === (old?.Label ?? ''), onchange }), label || 'Skip'))));
}

// Answers do not redraw the items, or the next one would be lost while it is being typed.
function showItems(generation) {
  const all = task.Quantities.flatMap(q => q.Objects.map(item => [q, item])), wanted = fold($('search').value);
  const found = wanted ? all.filter(([, item]) => fold(item).includes(wanted)) : all;
  page = Math.max(0, Math.min(page, Math.ceil(found.length / perPage) - 1));
  const first = page * perPage, shown = found.slice(first, first + perPage);
  draw('item-list', [task.Run, wanted, page, generation], () => shown.map(question));
  say('page', found.length ? `${first + 1} to ${first + shown.length} of ${found.length}` : 'No item matches');
  $('search-field').hidden = $('pager').hidden = all.length <= perPage;
  $('earlier').ariaDisabled = page === 0;
  $('later').ariaDisabled = first + perPage >= found.length;
}

// A reading in the wrong square would spoil that one's value. A map of one area has no squares.
function roughest() {
  const cell = task.Summary?.Cell || task.Map.Cell;
  return cell ? Math.max(cell / 4, 25) : 1000;
}

async function add() {
  const inputs = [...$('values').querySelectorAll('input, select')], shared = { Object: $('object').value };
  const rows = task.Quantities.flatMap((q, i) => inputs[i].value ? [given(q, inputs[i].value)] : []);
  if (!rows.length) {
    inputs[0].focus();
    throw new Error('Enter a reading first.');
  }
  if (task.Start) shared.Time = $('now').checked ? new Date() : new Date($('time').value);
  if (task.Map && $('here').checked) {
    say('added', 'Finding your position…');
    Object.assign(shared, await locate(roughest(), 'Somewhere else'));
  } else if (task.Map) {
    Object.assign(shared, { Lat: Number($('lat').value), Lon: Number($('lon').value) });
  }
  const view = await act({ Action: 'type', Typed: rows.map(row => ({ ...shared, ...row })) });
  if (view.Failure) throw new Error(view.Failure);
  for (const input of inputs) input.value = '';
  const unused = typed.length - view.Parts.find(part => !part.ID).Used;
  say('added', `Added. You have entered ${count(typed.length, 'reading')}${unused ? `, with ${unused} left out: see below` : ''}.`);
}

function showForm() {
  const listed = [...new Set(task.Quantities.flatMap(q => q.Objects ?? []))];
  draw('values', task.Quantities, () => {
    if (task.Start && !task.Every && !(new Date(task.Start) <= Date.now() && Date.now() < new Date(task.End))) {
      const start = new Date(task.Start);
      $('then').checked = true;
      $('time').value = new Date(start - 60000 * start.getTimezoneOffset()).toISOString().slice(0, 16);
    }
    $('objects').replaceChildren(...listed.slice(0, 5000).map(name => element('option', { value: name })));
    return task.Quantities.map((q, i) => field(q, nameOf(q), { id: `value-${i}` }));
  });
  $('object-field').hidden = !listed.length;
  $('where').hidden = !task.Map;
  $('when').hidden = !task.Start;
  $('position').hidden = $('here').checked;
  $('time-field').hidden = $('now').checked;
  for (const id of ['object', 'lat', 'lon', 'time']) $(id).disabled = !($(id).required = !$(id).closest('#entry [hidden]'));
}

function removeButton(id, name) {
  const onclick = async () => {
    const view = await act({ Action: 'remove', ID: id });
    say('picked', '');
    say('added', view.Failure || `Removed ${name}.`);
    $('give-title').focus();
  };
  return element('button', { type: 'button', id: `remove-${id}`, 'aria-label': `Remove ${name}`, onclick }, 'Remove');
}

function typedRow(row) {
  const what = `${row.Quantity} ${row.Label || number(row.Value)}`.trim();
  const details = [row.Object, task.Map && position(row.Lat, row.Lon), task.Start && moment(row.Time)].filter(Boolean).join(', ');
  return element('li', {}, element('span', {}, what, ' ', element('small', {}, details)), removeButton(row.ID, `${what}, ${details}`));
}

// A file's fault may name a setting by its label, so controls.go has the labels too.
function settings(part) {
  const pairs = (text, usual) => Object.fromEntries(text.split(';').filter(pair => pair.trim()).map(pair => (pair.match(/(.*?)=(.*)/)?.slice(1) ?? [usual, pair]).map(word => word.trim())));
  const unpair = map => Object.entries(map ?? {}).map(pair => pair.join('=')).join('; ');
  const inputs = {};
  const setting = (key, label, name, current, choices) => {
    const attributes = { id: `${name}-${part.ID}`, autocomplete: 'off', autocapitalize: 'off' };
    inputs[key] = choices ? element('select', attributes, Object.entries({ '': 'As the file shows', ...choices }).map(([value, text]) => element('option', { value }, text))) : element('input', attributes);
    inputs[key].value = current;
    return element('label', {}, label, inputs[key]);
  };
  const onsubmit = async event => {
    event.preventDefault();
    const format = Object.fromEntries(Object.entries(inputs).map(([key, input]) => [key, input.value.trim()]));
    const view = await act({ Action: 'format', ID: part.ID, Format: { ...format, Columns: pairs(format.Columns, 'value'), Where: pairs(format.Where, ''), Units: pairs(format.Units, 'value') } });
    say('picked', view.Failure || outcomeOf(view.Parts.find(other => other.ID === part.ID)));
    $(`remove-${part.ID}`).focus();
  };
  const f = part.Format;
  return element('details', { open: part.Mendable }, element('summary', {}, 'How to read this file'), element('form', { onsubmit },
    (part.Notes ?? []).map(note => element('p', { class: 'quiet' }, note)),
    setting('DateOrder', 'Dates', 'date-order', f.DateOrder, { dmy: 'Day first (dmy)', mdy: 'Month first (mdy)' }),
    setting('Decimal', 'Decimal mark', 'decimal', f.Decimal, { point: 'Point, as in 1.5', comma: 'Comma, as in 1,5' }),
    setting('Position', 'A fixed sensor’s place, as in 48.137,11.575', 'position', f.Position),
    setting('Timezone', 'Time zone, as in Europe/Berlin', 'timezone', f.Timezone),
    setting('Units', 'Unit, as in °F', 'unit', unpair(f.Units)),
    setting('Columns', 'Columns, as in value=PM; time=Date', 'column', unpair(f.Columns)),
    setting('Where', 'Only these rows, as in status=ok', 'where', unpair(f.Where)),
    setting('Quantity', 'Which quantity to take', 'quantity', f.Quantity),
    element('button', { id: `reread-${part.ID}` }, 'Read it again')));
}

const gives = part => !part.Track ? count(part.Used, 'reading') : part.Used ? `positions and ${count(part.Used, 'reading')}` : 'positions';
const outcomeOf = part => part.Fault ? `${part.Name} cannot be used as it is: the reason is below.` : `${part.Name} gives ${gives(part)}.`;

const picked = part => element('div', { class: 'picked', role: 'group', 'aria-label': part.Name },
  element('div', { class: 'row' }, element('span', {}, element('b', {}, part.Name), ' ', element('small', {}, part.Fault ? 'not used' : gives(part))), removeButton(part.ID, part.Name)),
  element('p', { class: 'notice bad' }, part.Fault),
  (part.Warnings ?? []).map(warning => element('p', { class: 'notice' }, warning)),
  settings(part));

async function pick(files) {
  const added = [];
  let view;
  for (const file of files) {
    say('picked', `Reading ${file.name}…`);
    // One byte past the limit is enough to have it refused, and spares the phone's memory.
    view = await act({ Action: 'add-file', Name: file.name }, new Uint8Array(await file.slice(0, 5 * 2 ** 20 + 1).arrayBuffer()));
    added.push({ failure: view.Failure, id: view.Parts?.findLast(part => part.ID)?.ID });
  }
  // A track can make an earlier log usable, so each file is judged once all are in.
  const partOf = id => view.Parts?.find(part => part.ID === id);
  say('picked', added.map(({ failure, id }) => failure || (partOf(id) ? outcomeOf(partOf(id)) : '')).join(' '));
}

let generation = 0;

export function showEntry(view) {
  if (typed?.length && !view.Kept) generation++; // they have been deleted
  ({ Task: task } = view);
  typed = view.Typed ?? [];
  const byItem = !task.Start && !task.Map, files = (view.Parts ?? []).filter(part => part.ID);
  $('items').hidden = !byItem;
  $('entry').hidden = byItem;
  if (byItem) showItems(generation);
  else showForm();
  $('typed-part').hidden = byItem || !typed.length;
  say('typed-count', typed.length > mostListed ? `The last ${mostListed} that you have entered` : `What you have entered (${typed.length})`);
  draw('typed', typed, () => typed.slice(-mostListed).reverse().map(typedRow));
  draw('file-list', files, () => files.map(picked));
}

export function startEntry(perform) {
  act = perform;
  const tell = error => say('added', error.message);
  const turn = by => event => {
    if (event.target.ariaDisabled === 'true') return;
    page += by;
    showItems(generation);
    $('item-list').focus();
  };
  let adding = false;
  $('entry').onchange = showForm;
  $('entry').onsubmit = event => {
    event.preventDefault();
    if (!adding) add().catch(tell).finally(() => adding = false);
    adding = true;
  };
  $('search').oninput = () => showItems(generation);
  $('earlier').onclick = turn(-1);
  $('later').onclick = turn(1);
  $('files').onchange = ({ target }) => pick([...target.files]).catch(tell).finally(() => target.value = '');
}
