// The volunteer's readings: what became of each, and what the servers get.
import { $, draw, element, say, table, tell } from './dom.js';
import { removeButton, showFiles } from './files.js';
import { homeOf, subject, whereIs } from './places.js';
import { are, badge, count, fates, moment, nounOf, number, period, value } from './words.js';

const unitsOf = task => Object.fromEntries(task.Quantities.map(q => [q.Name, q.Unit]));

function fateRows(view) {
  const row = fate => element('li', {},
    element('span', {}, element('b', {}, count(view.Fates[fate], nounOf(view.Task))), element('small', {}, fates[fate][1])), badge(fate));
  return Object.keys(fates).filter(fate => view.Fates[fate]).map(row);
}

function typedRow(row, { Task: task, HomeAnswer }) {
  const what = [row.Quantity, row.Label || number(row.Value), unitsOf(task)[row.Quantity]].filter(Boolean).join(' ');
  const where = task.Map && whereIs([row.Lat, row.Lon], task.Map, homeOf(HomeAnswer));
  const details = [row.Object, where, task.Start && moment(row.Time)].filter(Boolean).join(', ');
  return [[what, ' ', badge(row.Fate), element('small', {}, details, row.Reason && `. It ${row.Reason}.`)], removeButton(row.ID, `${what}, ${details}`)];
}

function showValues(view) {
  const task = view.Task, units = unitsOf(task), home = homeOf(view.HomeAnswer);
  const main = (task.Summary ? view.SummaryValues : view.Values) ?? [], frequent = task.Summary && view.Values || [];
  const listOf = (caption, lines, IsSummary) => table(caption, ['What', 'Yours'], lines, line =>
    [subject(line, { Map: task.Map, IsSummary, IsOneArea: task.IsOneArea && !IsSummary }, home), value(line, units[line.Quantity])]);
  const merging = task.Map?.Cell ? ' Readings in the same square count as one, and your exact position is not sent.' : '';
  // What would go depends on the home, so nothing is listed before that is known.
  $('check').hidden = !main.length && !frequent.length || view.Home?.Answer === '';
  say('tally', `You give ${count(main.length, 'value')}${task.Summary ? ' to the summary' : ''}.${merging}`);
  draw('sending', [main, home], () => listOf('What you give', main, Boolean(task.Summary)));
  say('frequent-tally', frequent.length ? `You give ${count(frequent.length, 'value')} to the area’s result, which comes every ${period(task.Every)}.` : '');
  draw('frequent', [frequent, home], () => listOf('What you give to the area’s result', frequent, false));
}

function timing({ Late, Early }) {
  return [
    Late && `For ${count(Late, 'reading')}, the area’s result has closed. ${Late === 1 ? 'It' : 'They'} can still count in the summary.`,
    Early && `${count(Early, 'reading')} ${are(Early)} from a time that was not yet open when the page last looked. If Send does not take ${Early === 1 ? 'it' : 'them'}, send again later.`,
  ].filter(Boolean).join(' ');
}

function dropped(n) {
  if (!n) return '';
  return `${count(n, 'value')} that you sent ${are(n)} no longer among those that you give. ${n === 1 ? 'It still counts' : 'They still count'} until you press Send.`;
}

export function showYours(view, isOpen) {
  const typed = view.Typed ?? [];
  $('yours').hidden = !Object.keys(view.Fates).length && !view.Parts && !view.MayCount;
  say('yours-title', `Your ${nounOf(view.Task)}s`);
  draw('fates', [view.Fates, view.Task.Name], () => fateRows(view));
  say('late', timing(view));
  say('dropped', dropped(view.Dropped));
  tell('obstacle', view.Obstacle && { ...view.Obstacle, Words: `Not everything can be sent. ${view.Obstacle.Words}` });
  showFiles(view, isOpen);
  $('typed-part').hidden = !typed.length;
  say('typed-count', `What you have typed (${typed.length})`);
  draw('typed', [typed, view.HomeAnswer], () => table('What you have typed', ['Reading', 'Action'], [...typed].reverse(), row => typedRow(row, view)));
  showValues(view);
  $('withdraw').hidden = !view.MayCount;
}
