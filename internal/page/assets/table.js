// The table of truths. The cloud searches, sorts and pages it.
import {newest} from './api.js';
import {$, element, enable, onPress, say} from './dom.js';
import {brief, count, figures, moment} from './format.js';

export class TruthTable {
  #get = newest();
  #offset = 0;
  #sort = '';
  #order = '';
  #heading = '';
  #result; #slice; #chosen; #onChoose; #reload;

  // attempt runs a load, and reports its failure.
  constructor(onChoose, attempt) {
    this.#onChoose = onChoose;
    this.#reload = offset => attempt(() => this.#load(offset));
    $('search').addEventListener('input', () => this.#reload(0));
    $('everything').addEventListener('change', () => this.#reload(0));
    onPress('back', () => this.#reload(Math.max(0, this.#offset - this.#limit)));
    onPress('forward', () => this.#reload(this.#offset + this.#limit));
  }

  // Beside a map, the rows fill what a history leaves of its height.
  get #limit() {
    const {map, recurs, buckets} = this.#result;
    return !map ? 20 : recurs || buckets > 1 ? 8 : 12;
  }

  // show gives the rows of a slice: a quantity's name and a bucket.
  show(result, slice) {
    const wider = [result.quantities.length > 1 && 'quantities', result.buckets > 1 && 'times'].filter(Boolean);
    if (!this.#result) {
      $('everything').checked = result.quantities.every(quantity => quantity.sites === 1);
      // Cells have no order worth keeping, so the highest come first.
      if (result.map && !result.quantities[0].labels) [this.#sort, this.#order] = ['value', 'desc'];
    }
    [this.#result, this.#slice] = [result, slice];
    $('everything-choice').hidden = !wider.length;
    say('everything-name', `All ${wider.join(' and ')}`);
    return this.#load(this.#offset);
  }

  choose(id) {
    this.#chosen = id;
    for (const row of $('rows').rows) row.ariaCurrent = String(Number(row.dataset.id) === id);
  }

  async #load(offset) {
    const result = this.#result, everything = $('everything').checked, search = $('search').value.trim().split(/\s+/, 8).join(' ');
    const reply = await this.#get('truths',
      {window: result.window, ...(everything ? {} : this.#slice), search, sort: this.#sort, order: this.#order, offset, limit: this.#limit});
    if (offset > 0 && !reply.truths.length) return this.#load(0);
    this.#offset = offset;
    const columns = this.#columns(result.quantities.filter(quantity => everything || quantity.name === this.#slice.quantity), everything, reply.truths);
    this.#showHeading(columns);
    const focused = [...$('rows').rows].findIndex(row => row.contains(document.activeElement));
    $('rows').replaceChildren(...reply.truths.map(truth => this.#row(truth, columns)));
    $('rows').rows[focused]?.querySelector('button').focus({preventScroll: true});
    this.choose(this.#chosen);
    const end = offset + reply.truths.length;
    say('matches', reply.matches ? `${count(offset + 1)}–${count(end)} of ${count(reply.matches)}` : 'Nothing matches that search');
    enable('back', offset > 0);
    enable('forward', end < reply.matches);
  }

  #columns(quantities, everything, truths) {
    const [only] = quantities.length === 1 ? quantities : [], numeric = quantities.every(quantity => !quantity.labels);
    const timesOnly = !this.#result.map && truths.length > 0 && truths.every(truth => truth.object === truth.time);
    return [
      {name: 'object', title: this.#result.map ? 'Cell' : 'Object'},
      !only && {name: 'quantity', title: 'Quantity'},
      everything && this.#result.buckets > 1 && !timesOnly && {name: 'time', title: 'Time'},
      {name: 'value', title: only?.labels ? 'Label' : only?.unit ? `Value, ${only.unit}` : 'Value', numeric},
      quantities.some(quantity => quantity.bands) && {name: 'band', title: 'Band'},
      {name: 'uncertainty', title: only?.labels ? 'Chance of error' : 'Uncertainty', numeric: true},
      quantities.some(quantity => !quantity.labels) && {name: 'spread', title: 'Spread', numeric: true},
      {name: 'observers', title: 'Observers', numeric: true},
      {name: 'status', title: 'Status'},
    ].filter(Boolean);
  }

  // The buttons are kept where they can be, and with them the keyboard's focus.
  #showHeading(columns) {
    if (this.#heading !== JSON.stringify(columns)) {
      this.#heading = JSON.stringify(columns);
      $('columns').replaceChildren(...columns.map(({name, title, numeric}) => element('th', {scope: 'col', className: numeric ? 'numeric' : ''},
        element('button', {id: `sort-${name}`, onclick: () => this.#sortBy(name)}, title))));
    }
    columns.forEach(({name}, i) => { $('columns').cells[i].ariaSort = name === this.#sort ? `${this.#order}ending` : null; });
  }

  #sortBy(column) {
    this.#order = this.#sort === column && this.#order === 'asc' ? 'desc' : 'asc';
    this.#sort = column;
    this.#reload(0);
  }

  #row(truth, columns) {
    const quantity = this.#result.quantities.findLast(quantity => quantity.first <= truth.id);
    const [value, uncertainty] = figures(truth), time = truth.time && moment(truth.time);
    const mixed = columns.some(column => column.name === 'quantity');
    // A cell's name ends in its time, and an object that is only a time is named by it.
    const name = truth.object === truth.time ? time : this.#result.map ? truth.object.replace(` ${truth.time}`, '') : truth.object;
    const texts = {
      object: element('button', {}, name),
      value: mixed && quantity.unit && truth.value !== null ? `${value} ${quantity.unit}` : value,
      quantity: truth.quantity, time, uncertainty, observers: count(truth.observers), status: truth.status,
      band: truth.band ?? '', spread: truth.spread ? brief(truth.spread, 2) : '',
    };
    const more = {value: quantity.labels && 'label', status: truth.status};
    const row = element('tr', {onclick: () => this.#onChoose(truth.id)}, ...columns.map(({name, numeric}) =>
      element('td', {className: [name, numeric && 'numeric', more[name]].filter(Boolean).join(' ')}, texts[name])));
    row.dataset.id = truth.id;
    return row;
  }
}
