// The map of the cells. Places on it are measured in cells, east and north from
// its south-west corner.
import {colouring, pixel} from './colours.js';
import {$, element, enable, onPress, say} from './dom.js';
import {clamp, describe, metres, roundStep} from './format.js';

const largestCell = 80; // pixels, where zooming stops

export class CellMap {
  #canvas = $('map');
  #zoom = 1;
  #centre = [0, 0];
  #grid; #cells; #quantity; #pixels; #chosen; #drag; #onChoose;

  constructor(onChoose) {
    this.#onChoose = onChoose;
    new ResizeObserver(() => this.#draw()).observe(this.#canvas);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.#draw());
    onPress('zoom-in', () => this.#zoomBy(2));
    onPress('zoom-out', () => this.#zoomBy(0.5));
    this.#canvas.addEventListener('keydown', event => this.#onKey(event));
    this.#canvas.addEventListener('pointerdown', event => this.#grab(event));
    this.#canvas.addEventListener('pointermove', event => this.#onMove(event));
    this.#canvas.addEventListener('pointerleave', () => this.#hover(null));
    this.#canvas.addEventListener('click', event => {
      const site = this.#siteUnder(event);
      if (site !== null && !this.#drag?.moved) onChoose(site);
    });
  }

  show(grid, cells, quantity) {
    const {pixels, legend} = colouring(cells, quantity);
    [this.#grid, this.#cells, this.#quantity, this.#pixels] = [grid, cells, quantity, pixels];
    $('legend').replaceChildren(...legend);
    this.#draw();
  }

  // choose outlines a cell, and brings it into view.
  choose(site) {
    this.#chosen = site;
    if (!this.#grid) return;
    const [x, y] = this.#toScreen(this.#middleOf(site));
    if (x < 0 || y < 0 || x > this.#canvas.clientWidth || y > this.#canvas.clientHeight) {
      this.#centre = this.#middleOf(site);
      this.#draw();
    }
    this.#outline('chosen-cell', site);
  }

  // The last column and row are cut short, so the extent is no whole number.
  get #extent() {
    const {east, west, north, south, cell_width, cell_height} = this.#grid;
    return [(east - west) / cell_width, (north - south) / cell_height];
  }

  get #side() {
    const [across, up] = this.#extent;
    return this.#zoom * Math.min(this.#canvas.clientWidth / across, this.#canvas.clientHeight / up);
  }

  #cornerOf(site) { return [site % this.#grid.columns, Math.floor(site / this.#grid.columns)]; }

  #middleOf(site) { return this.#cornerOf(site).map((from, axis) => (from + Math.min(from + 1, this.#extent[axis])) / 2); }

  #toScreen([east, north]) {
    const side = this.#side;
    return [this.#canvas.clientWidth / 2 + (east - this.#centre[0]) * side, this.#canvas.clientHeight / 2 - (north - this.#centre[1]) * side];
  }

  #siteUnder({offsetX, offsetY}) {
    if (!this.#grid) return null;
    const [left, bottom] = this.#toScreen([0, 0]), [across, up] = this.#extent;
    const east = (offsetX - left) / this.#side, north = (bottom - offsetY) / this.#side;
    return east < 0 || north < 0 || east >= across || north >= up ? null : Math.floor(north) * this.#grid.columns + Math.floor(east);
  }

  #draw() {
    const {clientWidth, clientHeight} = this.#canvas;
    if (!this.#grid || !clientWidth || !clientHeight) return;
    const side = this.#side;
    this.#centre = this.#extent.map((length, axis) => {
      const half = Math.min(length, [clientWidth, clientHeight][axis] / side) / 2;
      return clamp(this.#centre[axis], half, length - half);
    });
    this.#paint(Math.min(devicePixelRatio, 2));
    const length = roundStep(110 / side * this.#grid.cell), [left, bottom] = this.#toScreen([0, 0]);
    say('scale-length', metres(length));
    $('scale-line').style.width = `${length / this.#grid.cell * side}px`;
    Object.assign($('scale-bar').style, {left: `${Math.max(0, left) + 10}px`, bottom: `${Math.max(0, clientHeight - bottom) + 10}px`});
    this.#canvas.classList.toggle('zoomed', this.#zoom > 1);
    enable('zoom-in', side < largestCell);
    enable('zoom-out', this.#zoom > 1);
    this.#outline('chosen-cell', this.#chosen);
    this.#hover(null);
  }

  // paint goes by the screen's pixels, so it costs the same for any number of cells.
  #paint(density) {
    const width = this.#canvas.width = Math.round(this.#canvas.clientWidth * density);
    const height = this.#canvas.height = Math.round(this.#canvas.clientHeight * density);
    const theme = name => pixel(getComputedStyle(this.#canvas).getPropertyValue(name).trim());
    const paper = theme('--page'), hatch = theme('--hatch'), spacing = Math.round(6 * density);
    const image = new ImageData(width, height), screen = new Uint32Array(image.data.buffer), pixels = this.#pixels;
    const side = this.#side, [left, bottom] = this.#toScreen([0, 0]), [across, up] = this.#extent;
    const within = (place, length) => place >= 0 && place < length ? Math.floor(place) : -1;
    const columns = Int32Array.from({length: width}, (_, x) => within(((x + 0.5) / density - left) / side, across));
    for (let y = 0; y < height; y++) {
      const row = within((bottom - (y + 0.5) / density) / side, up), first = row * this.#grid.columns;
      for (let x = 0; row >= 0 && x < width; x++) {
        if (columns[x] >= 0) screen[y * width + x] = pixels[first + columns[x]] || ((x + y) % spacing < density ? hatch : paper);
      }
    }
    this.#canvas.getContext('2d').putImageData(image, 0, 0);
  }

  #outline(id, site) {
    if (($(id).hidden = (site ?? Infinity) >= this.#pixels.length)) return;
    const [x, y] = this.#toScreen(this.#middleOf(site)), corner = this.#cornerOf(site);
    const [width, height] = this.#middleOf(site).map((middle, axis) => Math.max(8, 2 * (middle - corner[axis]) * this.#side));
    Object.assign($(id).style, {left: `${x - width / 2}px`, top: `${y - height / 2}px`, width: `${width}px`, height: `${height}px`});
  }

  #hover(site, event) {
    if (!this.#grid) return;
    const tip = $('tip');
    this.#outline('hovered-cell', site);
    if ((tip.hidden = site === null)) return;
    const [east, north] = this.#middleOf(site), {west, south, cell_width, cell_height} = this.#grid;
    const degrees = (angle, sides) => Math.abs(angle).toFixed(5) + sides[angle < 0 ? 1 : 0];
    const value = this.#cells.values[site], truth = {value: this.#quantity.labels?.[value] ?? value, uncertainty: this.#cells.uncertainties[site]};
    tip.replaceChildren(element('strong', {}, describe(truth, this.#quantity)),
      `${degrees(south + north * cell_height, 'NS')} ${degrees(west + east * cell_width, 'EW')}`);
    const beside = (at, size, room) => `${Math.max(0, at + 14 + size > room ? at - 14 - size : at + 14)}px`;
    tip.style.left = beside(event.offsetX, tip.offsetWidth, this.#canvas.clientWidth);
    tip.style.top = beside(event.offsetY, tip.offsetHeight, this.#canvas.clientHeight);
  }

  #grab(event) {
    this.#drag = {x: event.clientX, y: event.clientY, centre: this.#centre, moved: false};
    this.#canvas.setPointerCapture(event.pointerId);
  }

  #onMove(event) {
    const drag = this.#drag;
    if (!event.buttons || !drag || this.#zoom === 1) return this.#hover(this.#siteUnder(event), event);
    const right = event.clientX - drag.x, down = event.clientY - drag.y;
    if (!(drag.moved ||= Math.hypot(right, down) > 4)) return;
    this.#centre = [drag.centre[0] - right / this.#side, drag.centre[1] + down / this.#side];
    this.#draw();
  }

  #zoomBy(factor) {
    if (!this.#grid || factor > 1 && this.#side >= largestCell) return;
    if (this.#zoom === 1 && this.#chosen !== undefined) this.#centre = this.#middleOf(this.#chosen);
    this.#zoom = Math.max(1, this.#zoom * factor);
    this.#draw();
  }

  #onKey(event) {
    const step = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1]}[event.key];
    const factor = {'+': 2, '=': 2, '-': 0.5}[event.key];
    if (!this.#grid || event.ctrlKey || event.metaKey || event.altKey || !step && !factor) return;
    event.preventDefault();
    if (factor) return this.#zoomBy(factor);
    const {columns, rows} = this.#grid, stride = event.shiftKey ? 10 : 1, [column, row] = this.#cornerOf(this.#chosen ?? 0);
    this.#onChoose(clamp(row + stride * step[1], 0, rows - 1) * columns + clamp(column + stride * step[0], 0, columns - 1));
  }
}
