export const $ = id => document.getElementById(id);

// Text always goes in as text: a task's names come from its cloud, which is not trusted.
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) made[name] = value;
    else if (value !== false && value != null) made.setAttribute(name, value);
  }
  made.append(...children.flat(2).filter(Boolean));
  return made;
}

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
  $(id).replaceChildren(...[children()].flat(2).filter(Boolean));
  if (focused) $(focused)?.focus();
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
