// Everything from a task reaches the page through these, and so only as text.

export const $ = id => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function shape(tag, attributes, ...children) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// say leaves the same text alone, so that a screen reader does not repeat it.
export function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

// notify shows a notice, or hides it if there is no text.
export function notify(id, text) {
  say(id, text || '');
  $(id).hidden = !text;
}

// enable keeps the keyboard's focus on a button, which "disabled" would lose.
export const enable = (id, enabled) => { $(id).ariaDisabled = String(!enabled); };

export function onPress(id, act) {
  $(id).addEventListener('click', () => $(id).ariaDisabled === 'true' || act());
}
