import { element } from './dom.js';
import { capital } from './words.js';

const nameOf = q => `${q.Name || (q.Kind === 'label' ? 'answer' : 'reading')}${q.Unit ? ` (${q.Unit})` : ''}`;

// field takes one of a quantity's values. A number is plain text, which the program reads: a browser's own number field
// may drop a decimal comma. A phone's pad for decimals has no minus sign.
export function field(q, attributes, label = capital(nameOf(q))) {
  const input = q.Kind === 'label'
    ? element('select', attributes, ['', ...q.Labels].map(text => element('option', { value: text }, text || 'No answer')))
    : element('input', { inputmode: q.Range[0] >= 0 && 'decimal', autocomplete: 'off', ...attributes });
  return element('label', {}, label, input);
}
