// A result's squares as a map. It has no streets, since fetching them would tell a map's server where the volunteer is.
import { element, shape } from './dom.js';
import { distance, middleOf, offset, whereIs } from './places.js';
import { number } from './words.js';

// The colours can be told apart with any common colour blindness. Those for numbers run from low to high, as on the results page.
const shades = ['#440154', '#414487', '#2a788e', '#22a884', '#7ad151', '#fde725'];
const hues = ['#0072b2', '#e69f00', '#009e73', '#cc79a7', '#56b4e9', '#d55e00', '#f0e442'];
// The picture is this wide, and at most this high. The scale has a strip of its own below, so that it hides no square.
const side = 320, margin = 8, strip = 22;

// coloursOf gives each square's colour, and the legend as pairs of a colour and its meaning.
function coloursOf(squares, unit) {
  if (squares[0].IsLabel) {
    const labels = [...new Set(squares.map(square => square.Value))].sort();
    const hueOf = label => hues[labels.indexOf(label) % hues.length];
    return [square => hueOf(square.Value), labels.map(label => [hueOf(label), label])];
  }
  const values = squares.map(square => Number(square.Value)).sort((a, b) => a - b), low = values[0], high = values.at(-1);
  const shadeOf = n => shades[Math.round((shades.length - 1) * (n - low) / (high - low || 1))];
  const rangeOf = shade => {
    const own = values.filter(n => shadeOf(n) === shade), ends = [own[0], own.at(-1)].map(n => number(n.toPrecision(3)));
    return `${[...new Set(ends)].join(' to ')} ${unit ?? ''}`;
  };
  return [square => shadeOf(Number(square.Value)), [...new Set(values.map(shadeOf))].map(shade => [shade, rangeOf(shade)])];
}

const corners = ({ Min, Max }) => [[Min[1], Min[0]], [Max[1], Max[0]]];

// frame makes some cells as large as the picture allows. project places a [lat, lon] in it.
function frame(cells) {
  const points = cells.flatMap(corners);
  const extent = axis => points.reduce(([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])], [Infinity, -Infinity]);
  const [[South, North], [West, East]] = [extent(0), extent(1)], middle = middleOf({ South, North, West, East });
  const [halfWide, halfHigh] = offset([North, East], middle);
  const perMetre = (side / 2 - margin) / Math.max(halfWide, halfHigh), height = 2 * (halfHigh * perMetre + margin);
  const project = point => {
    const [east, north] = offset(point, middle);
    return [side / 2 + east * perMetre, height / 2 - north * perMetre];
  };
  return { project, perMetre, height, middle };
}

function box(cell, project, attributes) {
  const [[left, bottom], [right, top]] = corners(cell).map(project);
  return shape('rect', { x: left, y: top, width: right - left, height: bottom - top, ...attributes });
}

function scaleStrip({ perMetre, height }) {
  const most = side / 3 / perMetre, power = 10 ** Math.floor(Math.log10(most));
  const metres = [5, 2, 1].map(step => step * power).find(each => each <= most), y = height + strip - margin;
  return [
    shape('path', { d: `M${margin} ${y - 5}v5h${metres * perMetre}v-5` }),
    shape('text', { x: 2 * margin + metres * perMetre, y }, distance(metres)),
    shape('text', { x: side - margin, y, 'text-anchor': 'end' }, '↑ North'),
  ];
}

const key = (symbol, text) => element('span', {}, shape('svg', { viewBox: '0 0 10 10', class: 'swatch' }, symbol), text);
const tile = attributes => shape('rect', { x: 1, y: 1, width: 8, height: 8, ...attributes });
const dot = ([cx, cy]) => shape('circle', { class: 'dot', cx, cy, r: 4 });

// squareAt picks the nearest, since a square can be far smaller than a finger. Of those under it, it picks the last.
function squareAt({ x, y }, squares, project) {
  const gap = ({ Cell }) => {
    const [[left, bottom], [right, top]] = corners(Cell).map(project);
    return Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));
  };
  return squares.reduce((nearest, each) => gap(each) <= gap(nearest) ? each : nearest);
}

// drawMap shows the squares of one quantity and time. own has the cells that the volunteer measured in.
// describe gives what to say of a square that is tapped.
export function drawMap({ squares, own, area, home, unit, describe }) {
  const view = frame([...squares.map(square => square.Cell), ...own]), { project, height } = view;
  const [colourOf, legend] = coloursOf(squares, unit);
  const origin = project(home ?? middleOf(area)), showsOrigin = origin[0] > 0 && origin[0] < side && origin[1] > 0 && origin[1] < height;
  const bearings = showsOrigin ? '' : `This map is ${whereIs(view.middle, area, home)}${home ? '' : ' of the area'}. `;
  const readout = element('p', { class: 'readout', role: 'status' }, element('small', {}, bearings, 'Tap a square for its value. Blank parts had too few people.'));
  const ring = shape('g', { class: 'ring' });
  const width = square => square.Cell.Max[0] - square.Cell.Min[0];
  const largestFirst = [...squares].sort((a, b) => width(b) - width(a));
  const onclick = ({ clientX, clientY }) => {
    const square = squareAt(new DOMPoint(clientX, clientY).matrixTransform(picture.getScreenCTM().inverse()), largestFirst, project);
    ring.replaceChildren(box(square.Cell, project));
    readout.replaceChildren(element('span', {}, describe(square)));
  };
  const picture = shape('svg', { class: 'map', viewBox: `0 0 ${side} ${height + strip}`, role: 'img', 'aria-label': 'A map of the result, with north at the top', onclick },
    largestFirst.map(square => box(square.Cell, project, { class: 'square', fill: colourOf(square) })),
    own.map(cell => box(cell, project, { class: 'own' })),
    ring, showsOrigin && dot(origin), scaleStrip(view));
  const keys = [
    legend.map(([fill, text]) => key(tile({ fill }), text)),
    own.length > 0 && key(tile({ class: 'own' }), 'you measured here'),
    showsOrigin && key(dot([5, 5]), home ? 'your home' : 'the middle of the area'),
  ];
  return element('div', {}, picture, element('div', { class: 'legend' }, keys), readout);
}
