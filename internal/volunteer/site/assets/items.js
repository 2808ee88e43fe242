// Answering a task's listed items, a page at a time.
import { $, draw, element, goTo, say } from './dom.js';
import { field } from './field.js';
import { badge, count } from './words.js';

const perPage = 10, mostChips = 6;
let act, task, answers, page = 0;

const fold = text => text.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase();
const keyOf = ({ Object: object, Quantity }) => JSON.stringify([Quantity, object]);
const allItems = () => task.Quantities.flatMap(q => q.Objects.map(object => ({ q, Object: object, Quantity: q.Name })));

// unsaved has the answers that the program has yet to save. It is in localStorage too, which takes each keystroke at
// once, so that closing the page loses none.
let unsaved, unsavedKey, saving;

function setUnsaved(all) {
  unsaved = all;
  if (all.length) localStorage.setItem(unsavedKey, JSON.stringify(all));
  else localStorage.removeItem(unsavedKey);
}

async function saveAll() {
  while (unsaved.length) {
    const batch = unsaved.filter(each => each.Task === unsaved[0].Task);
    const { Failure } = await act({ Action: 'answer', Task: batch[0].Task, Typed: batch });
    say('added', Failure ? `Your last answer was not saved. ${Failure.Words}` : '');
    setUnsaved(unsaved.filter(each => !batch.includes(each)));
  }
  if (task) showItems();
}

// saveAnswers returns once every answer so far is saved.
export const saveAnswers = () => saving ??= saveAll().finally(() => saving = null);

function answer(item, text) {
  const others = unsaved.filter(each => keyOf(each) !== keyOf(item));
  setUnsaved([...others, { Task: task.Name, Object: item.Object, Quantity: item.Quantity, Text: text }]);
  saveAnswers();
}

function question(item, i) {
  const { q } = item, oninput = event => answer(item, event.target.value);
  const title = `${item.Object}${q.Name && `: ${q.Name}`}${q.Unit && ` (${q.Unit})`}`;
  const chip = (label, k) => element('label', {}, element('input', { type: 'radio', id: `item-${i}-${k}`, name: `item-${i}`, value: label, oninput }), label);
  const input = q.Kind === 'label' && q.Labels.length <= mostChips
    ? element('fieldset', {}, element('legend', {}, title), element('div', { class: 'chips' }, q.Labels.map(chip)))
    : field(q, { id: `item-${i}`, oninput, 'aria-describedby': `note-${i}` }, title);
  const skip = () => {
    answer(item, '');
    input.querySelector('input, select').focus({ preventScroll: true });
  };
  return element('div', { class: 'item' }, input, element('div', { class: 'row note' }, element('span', { id: `note-${i}` }),
    element('button', { type: 'button', id: `skip-${i}`, 'aria-label': `Clear ${title}`, onclick: skip }, 'Clear')));
}

// showAnswer changes a field in place, so that one which is being typed in keeps its text and its cursor.
function showAnswer(item, i) {
  const given = answers.get(keyOf(item)), pending = unsaved.find(each => keyOf(each) === keyOf(item));
  const text = (pending ?? given)?.Text ?? '', input = $(`item-${i}`), note = $(`note-${i}`);
  for (const radio of document.getElementsByName(`item-${i}`)) radio.checked = radio.value === text;
  if (input && input.value.trim() !== text.trim()) input.value = text;
  $(`skip-${i}`).hidden = !given;
  if (input) input.ariaInvalid = Boolean(given?.Fault);
  note.replaceChildren(...given ? [badge(given.Fate), ' ', given.Fault ?? (given.File ? `From ${given.File}` : '')] : []);
}

function showItems() {
  const all = allItems(), wanted = fold($('search').value);
  const found = wanted ? all.filter(item => fold(item.Object).includes(wanted)) : all;
  page = Math.max(0, Math.min(page, Math.ceil(found.length / perPage) - 1));
  const first = page * perPage, shown = found.slice(first, first + perPage);
  draw('item-list', [task.Run, wanted, page], () => shown.map(question));
  shown.forEach(showAnswer);
  say('page', found.length ? `${first + 1} to ${first + shown.length} of ${found.length}` : 'No item matches');
  say('answered', `You have done ${all.filter(isAnswered).length} of ${count(all.length, 'item')}.`);
  $('search-field').hidden = $('pager').hidden = all.length <= perPage;
  $('earlier').ariaDisabled = page === 0;
  $('later').ariaDisabled = first + perPage >= found.length;
}

const isAnswered = item => answers.has(keyOf(item)) && !answers.get(keyOf(item)).Fault;

export function showAnswers(view) {
  task = view.Task;
  answers = new Map((view.Answers ?? []).map(each => [keyOf(each), each]));
  showItems();
}

// resume goes to the first item that has no answer, if the volunteer has begun.
export function resume() {
  const at = task && answers.size ? allItems().findIndex(item => !isAnswered(item)) : -1;
  if (at < 0 || $('pager').hidden) return;
  page = Math.floor(at / perPage);
  showItems();
  $('item-list').children[at % perPage].scrollIntoView({ block: 'center' });
}

export function startItems(perform, folder) {
  act = perform;
  unsavedKey = `soothsum unsaved ${folder}`;
  unsaved = JSON.parse(localStorage.getItem(unsavedKey)) ?? [];
  const turn = by => event => {
    if (event.target.ariaDisabled === 'true') return;
    page += by;
    showItems();
    goTo('item-list');
  };
  $('search').oninput = showItems;
  $('earlier').onclick = turn(-1);
  $('later').onclick = turn(1);
}
