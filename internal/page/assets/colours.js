// Both palettes can be told apart with any common colour blindness.
import {element} from './dom.js';
import {bandLimits, brief, clamp, ticks} from './format.js';

const viridis = ['#440154', '#472d7b', '#3b528b', '#2c728e', '#21918c', '#28ae80', '#5ec962', '#addc30', '#fde725'];
const okabeIto = ['#0072b2', '#e69f00', '#009e73', '#cc79a7', '#56b4e9', '#d55e00', '#f0e442'];
const mostListed = 35;

const channels = hex => [1, 3, 5].map(at => parseInt(hex.slice(at, at + 2), 16));
const pack = rgb => new Uint32Array(Uint8ClampedArray.of(...rgb, 255).buffer)[0];

// pixel is a colour as one word of an ImageData.
export const pixel = hex => pack(channels(hex));

const ramp = Uint32Array.from({length: 256}, (_, i) => {
  const along = i / 255 * (viridis.length - 1), stop = Math.min(Math.floor(along), viridis.length - 2);
  const from = channels(viridis[stop]), to = channels(viridis[stop + 1]);
  return pack(from.map((channel, c) => channel + (to[c] - channel) * (along - stop)));
});

function key(name, colour) {
  const swatch = element('i', {className: colour ? 'swatch' : 'swatch withheld'});
  if (colour) swatch.style.background = colour;
  return element('span', {}, swatch, name);
}

// colouring gives each cell's pixel, zero if it is withheld, and the legend.
export function colouring(cells, quantity, hatched) {
  const {colour, legend} = quantity.labels ? byLabel(cells, quantity) : byNumber(cells, quantity);
  const withheld = hatched ? key('Withheld') : 'No colour: withheld';
  return {pixels: Uint32Array.from(cells.values, value => value === null ? 0 : colour(value)), legend: [...legend, withheld, ...bandsOf(quantity)]};
}

function bandsOf({bands}) {
  const limits = bands?.map(({name}, i) => `${name} ${bandLimits(bands, i)}`);
  return limits ? [element('span', {className: 'quiet'}, `Bands: ${limits.join(', ')}`)] : [];
}

// bandStrip names each band over its stretch of the colours.
function bandStrip(bands, low, high) {
  const stretches = bands.flatMap(({name, up_to}, i) => {
    const width = Math.min(up_to ?? high, high) - Math.max(bands[i - 1]?.up_to ?? low, low), stretch = element('b', {title: name}, name);
    stretch.style.width = `${100 * width / (high - low)}%`;
    return width > 0 ? [stretch] : [];
  });
  return element('p', {}, ...stretches);
}

function byNumber({scale, fixed}, {unit, range, bands}) {
  if (!scale) return {legend: []};
  const marks = fixed ? [scale[0], (scale[0] + scale[1]) / 2, scale[1]] : ticks(...scale, 6), low = marks[0], high = marks.at(-1), names = marks.map(mark => brief(mark, 10));
  if (low > range[0]) names[0] = `≤ ${names[0]}`;
  if (high < range[1]) names.push(`≥ ${names.pop()}`);
  const bar = element('i', {}), crowded = names.join('').length > (innerWidth < 560 ? 14 : 32);
  bar.style.background = `linear-gradient(to right, ${viridis})`;
  const labels = (crowded ? [names[0], names.at(-1)] : names).map(name => element('span', {}, name));
  return {
    colour: value => ramp[Math.round(255 * clamp((value - low) / (high - low), 0, 1))],
    legend: [...(unit ? [element('strong', {}, unit)] : []), element('div', {className: 'ramp'}, bands ? bandStrip(bands, low, high) : '', bar, element('div', {}, ...labels))],
  };
}

// A label's colour follows from its place in the task alone, so that it is the same in every hour.
// Past the palette, colours repeat in other shades, and the tip tells them apart.
function byLabel({values}, {labels}) {
  const colourOf = label => {
    const paler = [0, 0.55, -0.45, 0.8, -0.7][Math.floor(label / okabeIto.length) % 5], towards = paler > 0 ? 255 : 0;
    return channels(okabeIto[label % okabeIto.length]).map(channel => Math.round(channel + (towards - channel) * Math.abs(paler)));
  };
  const pixels = labels.map((_, label) => pack(colourOf(label))), used = new Set(values);
  const listed = [...labels.keys()].filter(label => labels.length <= okabeIto.length || used.has(label));
  return {colour: value => pixels[value], legend: listed.slice(0, mostListed).map(label => key(labels[label], `rgb(${colourOf(label)})`))};
}
