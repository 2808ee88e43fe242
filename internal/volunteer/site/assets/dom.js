export const $ = id => document.getElementById(id);

// Text always goes in as text: a task's names come from its cloud, which is not trusted.
function fill(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) made[name] = value;
    else if (value !== false && value != null) made.setAttribute(name, value);
  }
  made.append(...children.flat(2).filter(Boolean));
  return made;
}

export const element = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const shape = (tag, attributes = {}, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// say leaves the same text alone, or a screen reader would read it out again.
export function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

const drawn = new Map();

// draw replaces an element's children only if what they show has changed, so that the focus stays.
export function draw(id, shown, children) {
  const key = JSON.stringify(shown ?? null);
  if (drawn.get(id) === key) return;
  drawn.set(id, key);
  const focused = $(id).contains(document.activeElement) && document.activeElement.id;
  const unfolded = [...$(id).querySelectorAll('details[id][open]')].map(details => details.id);
  $(id).replaceChildren(...[children()].flat(2).filter(Boolean));
  for (const each of unfolded) $(each)?.setAttribute('open', '');
  if (focused) $(focused)?.focus({ preventScroll: true });
}

// tell shows a problem, with any more sentences, or clears it. The program's own account of it is folded away.
export function tell(id, problem, ...more) {
  draw(id, [problem, more], () => problem && element('div', { class: `notice ${problem.IsOffline ? '' : 'bad'}` },
    [problem.Words, ...more].filter(Boolean).join(' '),
    problem.Detail && element('details', {}, element('summary', {}, 'Details for the organiser'), problem.Detail)));
}

// goTo puts an element at the top of the screen, and gives it the focus.
export function goTo(id) {
  $(id).scrollIntoView();
  $(id).focus({ preventScroll: true });
}

export const list = texts => texts.filter(Boolean).map(text => element('li', {}, text));

// table shows a few rows, and more on request. The first cell of each is its heading.
export function table(caption, headings, items, cellsOf) {
  const body = element('tbody');
  const more = element('button', { type: 'button', onclick: () => extend(100).focus() });
  function extend(count) {
    const rows = items.slice(body.rows.length, body.rows.length + count).map(cellsOf).map(([first, ...rest]) =>
      element('tr', { tabindex: -1 }, element('th', { scope: 'row' }, first), rest.map(cell => element('td', {}, cell))));
    body.append(...rows);
    more.textContent = `Show more (${items.length - body.rows.length} to go)`;
    more.hidden = body.rows.length === items.length;
    return rows[0];
  }
  extend(8);
  const head = element('thead', {}, element('tr', {}, headings.map(text => element('th', { scope: 'col' }, text))));
  return items.length ? [element('table', { 'aria-label': caption }, head, body), more] : [];
}
