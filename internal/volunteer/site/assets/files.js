// Picking files, and each one's card: what became of its readings, and how to read it.
import { $, draw, element, goTo, say } from './dom.js';
import { badge, capital, count, stretch } from './words.js';

const mostUnfolded = 4;
let act;

export function removeButton(id, name) {
  const onclick = async () => {
    const { Failure } = await act({ Action: 'remove', ID: id });
    say('picked', '');
    say('added', Failure?.Words ?? `Removed ${name}.`);
    $($('yours').hidden ? 'give-title' : 'yours-title').focus({ preventScroll: true });
  };
  return element('button', { type: 'button', id: `remove-${id}`, 'aria-label': `Remove ${name}`, onclick }, 'Remove');
}

const gives = part => !part.Track ? count(part.Used, 'reading') : part.Used ? `positions and ${count(part.Used, 'reading')}` : 'positions';
const outcomeOf = part => part.Fault ? `${part.Name} cannot be used yet: see below.` : `${part.Name} gives ${gives(part)}.`;

function control(part, c) {
  const onchange = async ({ target }) => {
    const view = await act({ Action: 'set', ID: part.ID, Control: { Setting: c.Setting, Name: c.Name, Value: target.value } });
    target.setCustomValidity(view.Failure ? `${view.Failure.Words} ${capital(view.Failure.Detail ?? '')}` : '');
    target.reportValidity();
    say('picked', view.Failure?.Words ?? outcomeOf(view.Parts.find(other => other.ID === part.ID)));
  };
  const attributes = { id: [c.Setting, c.Name, part.ID].filter(Boolean).join('-'), autocomplete: 'off', autocapitalize: 'off', onchange };
  const input = c.Choices
    ? element('select', attributes, c.Choices.map(({ Value, Text }) => element('option', { value: Value, selected: Value === c.Value }, Text)))
    : element('input', { ...attributes, value: c.Value, placeholder: c.Example && `as in ${c.Example}` });
  return element('label', {}, c.Label, input);
}

// fault comes with the settings that could mend it.
function fault(part) {
  const needed = part.Controls.filter(c => c.IsNeeded);
  const why = `${capital(part.Fault)}.`;
  if (!needed.length) return element('p', { class: 'notice bad' }, element('b', {}, 'This file cannot be used. '), why);
  return [
    element('p', { class: 'notice bad' }, `The page needs your help to read this file. Please set ${needed.length > 1 ? 'one of these' : 'this'}:`),
    needed.map(c => control(part, c)),
    element('details', { id: `why-${part.ID}` }, element('summary', {}, 'Why it asks'), why),
  ];
}

function stretchRow({ Fate, Count, First, Last, From, To }, hasTimes) {
  const lines = First === Last ? `line ${First}` : `lines ${First} to ${Last}`;
  return element('li', {}, element('span', {}, count(Count, 'reading'), element('small', {}, hasTimes ? `${stretch(From, To)}, ${lines}` : lines)), badge(Fate));
}

// A file whose rows are in no order has many short stretches, so there the counts come first.
function fatesOf(part, task) {
  const rows = element('ul', { class: 'rows' }, part.Stretches.map(each => stretchRow(each, task.Start)));
  if (part.Stretches.length <= 4) return rows;
  const counts = Object.entries(part.Fates).map(([fate, n]) => element('li', {}, count(n, 'reading'), badge(fate)));
  return [element('ul', { class: 'rows' }, counts), element('details', { id: `lines-${part.ID}` }, element('summary', {}, 'Which ones'), rows)];
}

function leftOut({ Count, Reason, Examples }) {
  return element('p', { class: 'notice left-out' }, `${count(Count, 'reading')} ${Count === 1 ? 'is left out, since it' : 'are left out, since each'} ${Reason}`,
    Examples && element('small', {}, ` (${Examples.slice(0, 3).join('; ')})`), '.');
}

function card(part, task, isOpen) {
  const settings = element('details', { id: `settings-${part.ID}` }, element('summary', {}, 'How to read this file'),
    (part.Notes ?? []).map(note => element('p', { class: 'quiet' }, capital(note))),
    part.Controls.filter(c => !c.IsNeeded).map(c => control(part, c)));
  return element('div', { class: 'picked', role: 'group', 'aria-label': part.Name },
    element('div', { class: 'row' }, element('span', {}, element('b', {}, part.Name), part.Track && element('small', {}, ' gives positions')), removeButton(part.ID, part.Name)),
    part.Fault && fault(part),
    part.Stretches && fatesOf(part, task),
    (part.LeftOut ?? []).map(leftOut),
    (part.Warnings ?? []).map(warning => element('p', { class: 'notice' }, `${capital(warning)}.`)),
    isOpen && settings);
}

async function pick(files) {
  const added = [];
  let view;
  for (const file of files) {
    say('picked', `Reading ${file.name}…`);
    // One byte past the limit is enough to have it refused, and spares the phone's memory.
    view = await act({ Action: 'add-file', Name: file.name }, new Uint8Array(await file.slice(0, 5 * 2 ** 20 + 1).arrayBuffer()));
    added.push({ failure: view.Failure, id: view.Parts?.at(-1)?.ID });
  }
  // A track can make an earlier log usable, so each file is judged once all are in.
  const partOf = id => view.Parts?.find(part => part.ID === id);
  say('picked', added.map(({ failure, id }) => failure?.Words ?? (partOf(id) ? outcomeOf(partOf(id)) : '')).join(' '));
  if (added.some(({ failure, id }) => !failure && partOf(id)?.Fault)) goTo('picked');
}

// A month has many files. Only the latest few, and any that need attention, are not folded away.
export function showFiles({ Parts, Task }, isOpen) {
  const parts = [...Parts ?? []].reverse(), cards = some => some.map(part => card(part, Task, isOpen));
  const earlier = parts.slice(mostUnfolded).filter(part => !part.Fault);
  draw('file-list', [Parts, isOpen], () => [
    cards(parts.filter(part => !earlier.includes(part))),
    earlier.length > 0 && element('details', { id: 'earlier-files' }, element('summary', {}, count(earlier.length, 'earlier file')), cards(earlier)),
  ]);
}

export function startFiles(perform) {
  act = perform;
  $('files').onchange = ({ target }) => pick([...target.files]).catch(error => say('picked', error.message)).finally(() => target.value = '');
}
