// The controls that choose a quantity and a time.
import {$, element, enable, say} from './dom.js';
import {duration, moment} from './format.js';

let shown;

export function showChoices(result, following) {
  shown = result;
  $('quantity').replaceChildren(...result.quantities.map(({name}) => element('option', {}, name)));
  $('window-choice').hidden = !result.recurs;
  $('bucket-choice').hidden = result.buckets === 1;
  $('choices').hidden = $('window-choice').hidden && $('bucket-choice').hidden;
  $('bucket').max = result.buckets - 1;
  if (document.activeElement !== $('window')) showWindowStart();
  $('latest').ariaPressed = String(following);
  enable('previous', Boolean(result.previous));
  enable('next', Boolean(result.next));
  $('depth').hidden = !result.recurs || result.isSummary;
  const seconds = (Date.parse(result.end) - Date.parse(result.window)) / 1000;
  for (const option of $('depth').options) option.textContent = result.recurs ? duration(option.value * seconds) : '';
}

// A summary is picked by its day alone.
function showWindowStart() {
  $('window').type = shown.isSummary ? 'date' : 'datetime-local';
  $('window').value = shown.window?.slice(0, shown.isSummary ? 10 : 19).replace(/:00$/, '') ?? '';
}

export function typedWindow() {
  const {value, type} = $('window');
  return value && type === 'date' ? `${value}T23:59` : value;
}

export function showBucketTime(time) {
  $('bucket').ariaValueText = time ? moment(time) : '';
  say('bucket-time', $('bucket').ariaValueText);
}

$('window').addEventListener('blur', showWindowStart);
