// The table of truths. The cloud searches, sorts and pages it.
import {newest} from './api.js';
import {$, element, enable, onPress, say} from './dom.js';
import {brief, count, figures, moment, observersOf, remarkOn} from './format.js';

export class TruthTable {
  #get = newest();
  #offset = 0;
  #heading = '';
  // These are undefined until the visitor chooses.
  #sort; #order; #all;
  #result; #slice; #chosen; #onChoose; #onChange; #reload;

  // attempt runs a load, and reports its failure. onChange is told of each new view.
  constructor(onChoose, attempt, onChange) {
    [this.#onChoose, this.#onChange] = [onChoose, onChange];
    this.#reload = offset => attempt(() => this.#load(offset));
    $('search').addEventListener('input', () => this.#reload(0));
    $('everything').addEventListener('change', () => {
      this.#all = $('everything').checked ? 'yes' : 'no';
      this.#reload(0);
    });
    onPress('back', () => this.#reload(Math.max(0, this.#offset - this.#limit)));
    onPress('forward', () => this.#reload(this.#offset + this.#limit));
  }

  // view is what a link holds of the table.
  get view() { return {search: $('search').value, sort: this.#sort, order: this.#order, all: this.#all, offset: this.#offset || ''}; }

  set view({search, sort, order, all, offset}) {
    [$('search').value, this.#sort, this.#order, this.#all, this.#offset] = [search, sort, order, all, offset];
  }

  // Cells have no order worth keeping, so the highest come first. A search has an order of its own, with exact matches first.
  get #sorting() {
    if (this.#sort) return {sort: this.#sort, order: this.#order ?? 'asc'};
    const isRanked = this.#result.map && !this.#result.quantities[0].labels && !$('search').value.trim();
    return isRanked ? {sort: 'value', order: 'desc'} : {};
  }

  // Beside a map, the rows fill what a history leaves of its height.
  get #limit() {
    const {map, recurs, buckets} = this.#result;
    return !map ? 20 : recurs || buckets > 1 ? 8 : 12;
  }

  // show gives the rows of a slice: a quantity's name and a bucket.
  show(result, slice) {
    const wider = [result.quantities.length > 1 && 'quantities', result.buckets > 1 && 'times'].filter(Boolean);
    $('everything').checked = this.#all ? this.#all === 'yes' : result.quantities.every(quantity => quantity.sites === 1);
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
    // On a pooled map, a cell with no value of its own is seldom withheld: one of another size has its readings.
    const empty = result.map?.levels.length > 1 ? 'omit' : '';
    const reply = await this.#get(`${result.api}truths`,
      {window: result.window, ...(everything ? {} : this.#slice), search, ...this.#sorting, empty, offset, limit: this.#limit});
    if (offset > 0 && !reply.truths.length) return this.#load(0);
    this.#offset = offset;
    this.#onChange();
    const columns = this.#columns(result.quantities.filter(quantity => everything || quantity.name === this.#slice.quantity), everything, reply.truths);
    this.#showHeading(columns);
    const focused = [...$('rows').rows].findIndex(row => row.contains(document.activeElement));
    $('rows').replaceChildren(...reply.truths.map(truth => this.#row(truth, columns)));
    $('rows').rows[focused]?.querySelector('button').focus({preventScroll: true});
    this.choose(this.#chosen);
    const end = offset + reply.truths.length;
    say('matches', reply.matches ? `${count(offset + 1)}–${count(end)} of ${count(reply.matches)}` : search ? 'Nothing matches that search' : 'No cell has a value');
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
      {name: 'status', title: 'Note'},
    ].filter(Boolean);
  }

  // The buttons are kept where they can be, and with them the keyboard's focus.
  #showHeading(columns) {
    if (this.#heading !== JSON.stringify(columns)) {
      this.#heading = JSON.stringify(columns);
      $('columns').replaceChildren(...columns.map(({name, title, numeric}) => element('th', {scope: 'col', className: numeric ? 'numeric' : ''},
        element('button', {id: `sort-${name}`, onclick: () => this.#sortBy(name)}, title))));
    }
    const {sort, order} = this.#sorting;
    columns.forEach(({name}, i) => { $('columns').cells[i].ariaSort = name === sort ? `${order}ending` : null; });
  }

  #sortBy(column) {
    const {sort, order} = this.#sorting;
    this.#order = sort === column && order === 'asc' ? 'desc' : 'asc';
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
      quantity: truth.quantity, time, uncertainty, observers: observersOf(truth, this.#result), status: remarkOn(truth),
      band: truth.band ?? '', spread: truth.spread ? brief(truth.spread, 2) : '',
    };
    const more = {value: quantity.labels && 'label', status: truth.status};
    const row = element('tr', {onclick: () => this.#onChoose(truth.id)}, ...columns.map(({name, numeric}) =>
      element('td', {className: [name, numeric && 'numeric', more[name]].filter(Boolean).join(' ')}, texts[name])));
    row.dataset.id = truth.id;
    return row;
  }
}
