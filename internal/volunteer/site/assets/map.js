// A result's squares as a map. It has no streets, since fetching them would tell a map's server where the volunteer is.
import { element, shape } from './dom.js';
import { distance, middleOf, offset } from './places.js';
import { number } from './words.js';

// The colours can be told apart with any common colour blindness. Those for numbers run from low to high.
const shades = ['#fde725', '#7ad151', '#22a884', '#2a788e', '#414487', '#440154'];
const hues = ['#0072b2', '#e69f00', '#009e73', '#cc79a7', '#56b4e9', '#d55e00', '#f0e442'];
const side = 320, leastMetres = 1500;

// coloursOf gives each square's colour, and the legend as pairs of a colour and its meaning.
function coloursOf(squares, unit) {
  if (squares[0].IsLabel) {
    const labels = [...new Set(squares.map(square => square.Value))].sort();
    const hueOf = label => hues[labels.indexOf(label) % hues.length];
    return [square => hueOf(square.Value), labels.map(label => [hueOf(label), label])];
  }
  const values = squares.map(square => Number(square.Value)).sort((a, b) => a - b), low = values[0], high = values.at(-1);
  const shadeOf = n => shades[Math.round((shades.length - 1) * (n - low) / (high - low || 1))];
  const marks = [...new Set([low, (low + high) / 2, high])];
  return [square => shadeOf(Number(square.Value)), marks.map(n => [shadeOf(n), `${number(n.toPrecision(3))} ${unit ?? ''}`])];
}

const corners = ({ Min, Max }) => [[Min[1], Min[0]], [Max[1], Max[0]]];

// frame fits some points into the picture. It gives how to place a [lat, lon], and how many metres the picture is wide.
function frame(points, origin) {
  const metres = points.map(point => offset(point, origin));
  const [[west, east], [south, north]] = [0, 1].map(axis => metres.reduce(([low, high], m) => [Math.min(low, m[axis]), Math.max(high, m[axis])], [Infinity, -Infinity]));
  const span = 1.25 * Math.max(east - west, north - south, leastMetres);
  const project = point => {
    const [x, y] = offset(point, origin);
    return [side * (0.5 + (x - (west + east) / 2) / span), side * (0.5 - (y - (south + north) / 2) / span)];
  };
  return [project, span];
}

function box(cell, project, attributes) {
  const [[left, bottom], [right, top]] = corners(cell).map(project);
  return shape('rect', { x: left, y: top, width: right - left, height: bottom - top, ...attributes });
}

function scaleBar(span) {
  const power = 10 ** Math.floor(Math.log10(span / 3)), metres = [5, 2, 1].map(step => step * power).find(each => each <= span / 3);
  return [shape('path', { d: `M8 ${side - 12}v4h${side * metres / span}v-4` }), shape('text', { x: 8, y: side - 16 }, distance(metres))];
}

function marker([x, y], text) {
  return [shape('circle', { cx: x, cy: y, r: 4 }), shape('text', { x, y: y + 16, 'text-anchor': x < 50 ? 'start' : x > side - 50 ? 'end' : 'middle' }, text)];
}

const swatch = attributes => shape('svg', { viewBox: '0 0 10 10', class: 'swatch' }, shape('rect', { x: 1, y: 1, width: 8, height: 8, ...attributes }));

// drawMap shows the squares of one quantity and time. own has the cells that the volunteer measured in.
// describe gives what to say of a square that is tapped.
export function drawMap({ squares, own, area, home, unit, describe }) {
  const isInArea = home && home[0] > area.South && home[0] < area.North && home[1] > area.West && home[1] < area.East;
  const origin = isInArea ? home : middleOf(area);
  const [project, span] = frame([origin, ...[...squares.map(square => square.Cell), ...own].flatMap(corners)], origin);
  const [colourOf, legend] = coloursOf(squares, unit);
  const readout = element('p', { class: 'readout', role: 'status' }, element('small', {}, 'Tap a square for its value. Blank parts had too few people.'));
  const ring = shape('g', { class: 'ring' });
  // A square can be far smaller than a finger. So a tap picks the nearest, and of those under it the smallest.
  const onclick = event => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
    const gap = ({ Cell }) => {
      const [[left, bottom], [right, top]] = corners(Cell).map(project);
      return Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));
    };
    const square = largestFirst.reduce((nearest, each) => gap(each) <= gap(nearest) ? each : nearest);
    ring.replaceChildren(box(square.Cell, project));
    readout.replaceChildren(element('span', {}, describe(square)));
  };
  const width = square => square.Cell.Max[0] - square.Cell.Min[0];
  const largestFirst = [...squares].sort((a, b) => width(b) - width(a));
  const picture = shape('svg', { class: 'map', viewBox: `0 0 ${side} ${side}`, role: 'img', 'aria-label': 'A map of the result, with north at the top', onclick },
    largestFirst.map(square => box(square.Cell, project, { class: 'square', fill: colourOf(square) })),
    own.map(cell => box(cell, project, { class: 'own' })),
    ring, marker(project(origin), isInArea ? 'Your home' : 'The middle'), scaleBar(span),
    shape('text', { x: side - 8, y: 16, 'text-anchor': 'end' }, '↑ North'));
  const keys = [...legend.map(([fill, text]) => [swatch({ fill }), text]), ...own.length ? [[swatch({ class: 'own' }), 'you measured here']] : []];
  return element('div', {}, picture, element('div', { class: 'legend' }, keys.map(key => element('span', {}, key))), readout);
}
