// Draws the cells, and the lines of latitude and longitude, on a canvas that lies over the map.
import {pixel} from './colours.js';
import {degrees, roundStep} from './format.js';

// A cell that is narrower than this many pixels has no edges drawn.
const edgedFrom = 9;

const darker = colour => 0xff000000 | colour - (colour >>> 2 & 0x3f3f3f);

// paintCells goes by the screen's pixels, so it costs the same for any number of cells.
// shown has the site whose value each of the smallest cells shows, and pixels each site's colour.
export function paintCells(canvas, map, {grid, shown, pixels, hatched}) {
  const density = Math.min(devicePixelRatio, 2), size = map.getSize();
  const width = canvas.width = Math.round(size.x * density), height = canvas.height = Math.round(size.y * density);
  const hatch = hatched ? pixel(getComputedStyle(canvas).getPropertyValue('--hatch').trim()) : 0, spacing = Math.round(6 * density);
  const image = new ImageData(width, height), screen = new Uint32Array(image.data.buffer);
  // On a Mercator map, longitude depends only on x, and latitude only on y.
  const place = (x, y) => map.containerPointToLatLng([(x + 0.5) / density, (y + 0.5) / density]);
  const columns = Int32Array.from({length: width}, (_, x) => grid.columnAt(place(x, 0).lng));
  const side = grid.cell_width * width / (place(width, 0).lng - place(0, 0).lng) / density;
  // Edges tell a large cell from small ones of one colour, so only a pooled map has them.
  const firstEdged = grid.levels.length === 1 ? Infinity : grid.levels[Math.ceil(Math.log2(edgedFrom / side)) - 1] ?? (side < edgedFrom ? Infinity : 0);
  const above = new Int32Array(width).fill(-1);
  for (let y = 0; y < height; y++) {
    const row = grid.rowAt(place(0, y).lat);
    for (let x = 0, left = -1; row >= 0 && x < width; x++) {
      if (columns[x] < 0) continue;
      const site = shown[row * grid.columns + columns[x]], colour = pixels[site];
      if (colour) screen[y * width + x] = site >= firstEdged && (site !== left || site !== above[x]) ? darker(colour) : colour;
      else if ((x + y) % spacing < density) screen[y * width + x] = hatch;
      above[x] = left = site;
    }
  }
  const context = canvas.getContext('2d');
  context.putImageData(image, 0, 0);
  context.scale(density, density);
}

export function paintCoordinates(canvas, map) {
  const context = canvas.getContext('2d'), view = map.getBounds(), size = map.getSize(), theme = name => getComputedStyle(canvas).getPropertyValue(name);
  context.font = `11px ${theme('font-family')}`;
  const rule = (line, name, x, y) => {
    context.fillStyle = '#8884';
    context.fillRect(...line);
    context.fillStyle = theme('--card');
    context.fillRect(x, y, context.measureText(name).width + 6, 15);
    context.fillStyle = theme('--quiet');
    context.fillText(name, x + 3, y + 11);
  };
  for (const [lon, name] of marks(view.getWest(), view.getEast(), size.x / 190, 'EW')) {
    const x = Math.round(map.latLngToContainerPoint([0, lon]).x);
    if (x < size.x - 60) rule([x, 0, 1, size.y], name, x + 1, 0);
  }
  for (const [lat, name] of marks(view.getSouth(), view.getNorth(), size.y / 170, 'NS')) {
    const y = Math.round(map.latLngToContainerPoint([lat, 0]).y);
    if (y > 32 && y < size.y - 50) rule([0, y, size.x, 1], name, 0, y - 15);
  }
}

function* marks(from, to, fewest, sides) {
  const step = roundStep((to - from) / fewest), decimals = Math.max(0, -Math.floor(Math.log10(step)));
  for (let i = Math.ceil(from / step); i * step < to; i++) yield [i * step, degrees(i * step, sides, decimals)];
}
