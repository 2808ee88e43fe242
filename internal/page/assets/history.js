// One site's truths through time: numbers as a line in a band, labels as rows of dots.
import {$, element, say, shape} from './dom.js';
import {brief, clamp, clock, date, day, describe, metres, moment, observersOf, plural, remarkOn, spreadOf, ticks} from './format.js';

const mostLabelRows = 6;

export class HistoryChart {
  #chart = $('history');
  #truths = [];
  #xs = [];
  #quantity; #result; #home; #at; #cursor;

  constructor() {
    new ResizeObserver(() => this.#draw()).observe(this.#chart);
    const point = event => {
      const distances = this.#xs.map(x => Math.abs(x - (event.clientX - this.#chart.getBoundingClientRect().left)));
      this.#read(distances.indexOf(Math.min(...distances)));
    };
    this.#chart.addEventListener('pointerdown', point);
    this.#chart.addEventListener('pointermove', point);
    // A finger leaves as soon as it is lifted.
    this.#chart.addEventListener('pointerleave', ({pointerType}) => pointerType === 'mouse' && this.#read(this.#home));
    this.#chart.addEventListener('keydown', event => {
      const step = {ArrowLeft: -1, ArrowRight: 1}[event.key];
      if (!step || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.#read(clamp(this.#at + step, 0, this.#truths.length - 1));
    });
  }

  // show reads out the truth at a time or, with none, the last.
  show(series, quantity, time, result) {
    [this.#truths, this.#quantity, this.#result] = [series.truths, quantity, result];
    this.#at = this.#home = series.truths.findLastIndex(truth => !time || Date.parse(truth.time) === Date.parse(time));
    // A chart that is being loaded keeps its room, so that the page does not jump.
    this.#chart.hidden = series.isLoading ? this.#chart.hidden : series.truths.length < 2;
    this.#chart.replaceChildren();
    this.#xs = [];
    const absent = !series.absent ? ''
      : `The task did not have this place, quantity or unit in ${plural(series.absent, 'earlier window')}.`;
    say('history-note', series.isLoading ? 'Loading its history.' : this.#chart.hidden ? absent : [
      quantity.labels ? 'Fainter dots are less certain.' : 'The true value is very likely within the shading.',
      series.truths.some(truth => truth.value === null) && 'Ticks mark what is withheld.',
      series.unreadable && `${plural(series.unreadable, 'window')} could not be read.`,
      absent,
      series.limited && `Only ${plural(series.truths.length, 'point')} are loaded at once.`,
    ].filter(Boolean).join(' '));
    this.#draw();
    this.#read(this.#at);
  }

  #read(index) {
    const truth = this.#truths[index];
    if (!truth) return;
    this.#at = index;
    const {isSummary} = this.#result, when = truth.time && (isSummary ? `from ${date(truth.time)}` : moment(truth.time));
    const facts = truth.value === null ? [when] : [when, ...basisOf(truth, this.#result), spreadOf(truth, this.#quantity), remarkOn(truth)];
    $('reading').replaceChildren(element('strong', {}, describe(truth, this.#quantity)), ' ',
      element('span', {className: 'quiet'}, facts.filter(Boolean).join(' · ')));
    this.#cursor?.setAttribute('transform', `translate(${this.#xs[index] ?? 0})`);
  }

  #draw() {
    const truths = this.#truths, width = this.#chart.clientWidth, bottom = this.#chart.clientHeight - 22;
    if (truths.length < 2 || !width) return;
    const rows = this.#quantity.labels ? labelRows(truths) : numberRows(truths, this.#quantity.range);
    const left = 14 + 6.2 * Math.max(2, ...rows.names.map(name => name.length)), right = width - 6;
    const times = truths.map(truth => Date.parse(truth.time));
    const xs = this.#xs = times.map(time => left + (right - left) * (time - times[0]) / (times.at(-1) - times[0] || 1));
    const y = share => bottom - (bottom - 6) * share, svg = shape('svg', {'aria-hidden': true});
    rows.names.forEach((name, i) => svg.append(
      shape('path', {class: 'rule', d: `M${left},${y(rows.shareOfRow(i))}H${right}`}),
      shape('text', {x: left - 8, y: y(rows.shareOfRow(i)) + 4, 'text-anchor': 'end'}, name)));
    svg.append(...timeAxis(truths, xs, bottom + 18));
    const radius = clamp((right - left) / truths.length / 4, 1.2, this.#quantity.labels ? 5 : 2.5);
    for (const stretch of stretches(truths, times)) {
      const trace = errors => stretch.map(i => [xs[i], y(rows.share(truths[i], errors))]);
      if (!this.#quantity.labels) {
        svg.append(shape('polygon', {class: stretch.length > 1 ? 'band' : 'whisker', points: [...trace(2), ...trace(-2).reverse()].join(' ')}),
          shape('polyline', {class: 'line', points: trace(0).join(' ')}));
      }
      trace(0).forEach(([cx, cy], n) => svg.append(shape('circle',
        {class: 'dot', cx, cy, r: radius, opacity: this.#quantity.labels ? Math.max(0.25, 1 - 1.5 * truths[stretch[n]].uncertainty) : 1})));
    }
    this.#cursor = shape('path', {class: 'cursor', d: `M0,0V${bottom}`});
    svg.append(this.#cursor, shape('path', {class: 'gap', d: xs.map((x, i) => truths[i].value === null ? `M${x},${bottom}v-6` : '').join('')}));
    this.#chart.replaceChildren(svg);
    this.#read(this.#at);
  }
}

// basisOf says what a published value rests on.
function basisOf(truth, result) {
  if (truth.averaged) return [`from ${plural(truth.averaged, 'published cell')} in this one`];
  const observers = observersOf(truth, result);
  return [truth.observers > 0 && `${observers} ${observers === '1' ? 'observer' : 'observers'}`, truth.size && `a cell of ${metres(truth.size)}`];
}

// Rows name a chart's rules, and place them and the truths as shares of its height.
function numberRows(truths, [lowest, highest]) {
  // A band stops at what is possible.
  const edge = ({value, uncertainty}, errors) => clamp(value + errors * (uncertainty ?? 0), Math.min(lowest, value), Math.max(highest, value));
  const edges = truths.filter(truth => truth.value !== null).flatMap(truth => [edge(truth, -2), edge(truth, 2)]);
  if (!edges.length) return {names: [''], shareOfRow: () => 0};
  const marks = ticks(Math.min(...edges), Math.max(...edges), 3);
  return {
    names: marks.map(mark => brief(mark, 10)),
    shareOfRow: i => i / (marks.length - 1),
    share: (truth, errors) => (edge(truth, errors) - marks[0]) / (marks.at(-1) - marks[0]),
  };
}

function labelRows(truths) {
  const labels = [...new Set(truths.map(truth => truth.value).filter(label => label !== null))].sort();
  const names = labels.slice(0, mostLabelRows).map(label => label.length > 16 ? `${label.slice(0, 15)}…` : label);
  if (labels.length > mostLabelRows) names.push('Any other');
  const shareOfRow = i => 1 - (i + 0.5) / names.length;
  return {names, shareOfRow, share: truth => shareOfRow(Math.min(labels.indexOf(truth.value), mostLabelRows))};
}

// stretches are runs of indices with a value, so that no line crosses a withheld or missing window.
function stretches(truths, times) {
  const steps = times.slice(1).map((time, i) => time - times[i]).sort((a, b) => a - b), usual = steps[(steps.length - 1) >> 1];
  const found = [];
  truths.forEach((truth, i) => {
    if (truth.value === null) return;
    if (found.at(-1)?.at(-1) === i - 1 && times[i] - times[i - 1] < 1.5 * usual) found.at(-1).push(i);
    else found.push([i]);
  });
  return found;
}

function timeAxis(truths, xs, y) {
  const marks = [], daily = truths.every(truth => clock(truth.time) === clock(truths[0].time));
  let free = -Infinity, lastDay;
  truths.forEach(({time}, i) => {
    if (xs[i] < free) return;
    const name = daily ? day(time) : day(time) === lastDay ? clock(time) : `${day(time)} ${clock(time)}`;
    marks.push(shape('text', {x: xs[i], y, 'text-anchor': i === 0 ? 'start' : xs[i] > xs.at(-1) - 25 ? 'end' : 'middle'}, name));
    [free, lastDay] = [xs[i] + (i ? 115 : 140), day(time)];
  });
  return marks;
}
