// The map. Leaflet holds the view and any streets, and the cells are painted over it.
import {colouring} from './colours.js';
import {$, element, enable, notify, onPress, say} from './dom.js';
import {degrees, describe, metres, roundStep, spreadOf} from './format.js';
import {Grid} from './grid.js';
import L from './leaflet.js';
import {paintCells, paintCoordinates} from './paint.js';
import {streetLayer} from './streets.js';

const deepestZoom = 21;
// A cell that a resident has looked for is shown at least this many pixels wide.
const foundCell = 12;

// A wheel or one finger scrolls the page, even over the map. Two fingers move the map, and a trackpad's pinch comes as a wheel with Ctrl.
function leaveScrollingToPage(map) {
  const beforeLeaflet = {capture: true, passive: true};
  $('map-frame').addEventListener('wheel', event => event.ctrlKey || event.metaKey || event.stopPropagation(), beforeLeaflet);
  $('map-frame').addEventListener('pointerdown', ({pointerType}) => pointerType === 'mouse' ? map.dragging.enable() : map.dragging.disable(), beforeLeaflet);
}

export class CellMap {
  #map; #grid; #cells; #quantity; #pixels; #shown; #streets; #chosen; #onChoose; #onMove; #frame;
  // tipped is the site that the tip is for.
  #tipped;
  // The map fits the task's area, whatever its own size, until it is given a view or moved.
  #view;
  #fitting = false;

  constructor(onChoose, onMove) {
    [this.#onChoose, this.#onMove] = [onChoose, onMove];
    // The canvas is painted for each view, and could not follow an animation. Leaflet's own controls write markup.
    const map = this.#map = L.map('map', {
      zoomControl: false, attributionControl: false, keyboard: false, trackResize: false, zoomAnimation: false, fadeAnimation: false, zoomSnap: 0, maxZoom: deepestZoom,
    });
    map.on('move zoom', () => { this.#frame ??= requestAnimationFrame(() => this.#draw()); });
    map.on('moveend', () => this.#fitting || this.#moved());
    map.on('mousemove', ({latlng}) => this.#tip(this.#grid?.siteAt(latlng)));
    map.on('click', ({latlng}) => this.#onTap(this.#grid?.siteAt(latlng)));
    $('map').addEventListener('pointerleave', ({pointerType}) => pointerType === 'mouse' && this.#tip());
    $('map').addEventListener('keydown', event => this.#onKey(event));
    new ResizeObserver(() => this.#place()).observe($('map'));
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.#draw());
    onPress('zoom-in', () => this.#grid && map.zoomIn());
    onPress('zoom-out', () => this.#grid && map.zoomOut());
    onPress('whole-area', () => {
      this.view = undefined;
      $('map').focus({preventScroll: true}); // since the button goes
      this.#onMove();
    });
    leaveScrollingToPage(map);
  }

  // view is the zoom, latitude and longitude, or undefined for the whole area.
  get view() { return this.#view; }

  set view(view) {
    this.#view = view;
    this.#place();
  }

  show({map, streets}, cells, quantity) {
    const grid = this.#grid = new Grid(map), {pixels, legend} = colouring(cells, quantity, !streets);
    [this.#cells, this.#quantity, this.#pixels] = [cells, quantity, pixels];
    this.#shown = Int32Array.from({length: grid.levels[0]}, (_, site) => this.#covering(site));
    $('legend').replaceChildren(...legend);
    if (streets && !this.#streets) this.#addStreets(streets);
    this.#place();
  }

  // choose outlines the cell whose value a site shows, and returns that.
  choose(site) {
    this.#chosen = site;
    this.#outlineChosen();
    return this.#covering(site);
  }

  siteAt(position) { return this.#grid?.siteAt(position); }

  // highest is the first of the smallest cells that show the highest value.
  highest() {
    const values = Array.from(this.#shown, holder => this.#cells.values[holder] ?? -Infinity);
    return values.reduce((best, value, site) => value > values[best] ? site : best, 0);
  }

  // describe gives what is known of one of the smallest cells without asking the cloud, and nothing for any other site.
  describe(site) {
    if (site < this.#grid.levels[0]) return {middle: this.#middleOf(site), name: this.#nameOf(site), truth: this.#truthOf(this.#covering(site))};
  }

  // closeIn moves the map only if it must, since whoever serves the streets sees where it goes.
  closeIn(site) {
    const closeEnough = Math.log2(foundCell * 360 / 256 / this.#grid.cell_width / 2 ** this.#grid.locate(this.#covering(site)).level);
    if (this.#map.getZoom() < closeEnough) this.#map.setView(this.#middleOf(site), closeEnough, {animate: false});
    this.reveal(site);
    this.#tip(site);
  }

  // reveal brings a site into view.
  reveal(site) {
    const middle = this.#middleOf(site);
    if (!this.#map.getBounds().contains(middle)) this.#map.panTo(middle, {animate: false});
  }

  // A larger cell stands for itself, since its value may come from the cells in it.
  #covering(site) { return site < this.#grid.levels[0] ? this.#grid.covering(site, cell => this.#cells.values[cell] !== null) : site; }

  #middleOf(site) { return L.latLngBounds(this.#grid.boundsOf(site)).getCenter(); }

  #nameOf(site) {
    const {lat, lng} = this.#middleOf(site);
    return this.#grid.cell ? `${degrees(lat, 'NS')} ${degrees(lng, 'EW')}` : 'whole area';
  }

  async #addStreets(streets) {
    const missing = () => notify('map-note', 'Some streets could not be loaded.');
    this.#streets = streets;
    $('map-card').classList.add('streets');
    notify('credit', streets.credit);
    await streetLayer(streets, deepestZoom).then(layer => layer.on('tileerror', missing).addTo(this.#map), missing);
  }

  #place() {
    if (!this.#grid || !$('map').clientWidth) return;
    const map = this.#map;
    this.#fitting = true;
    if (this.#view) map.setView(this.#view.slice(1), this.#view[0], {animate: false});
    map.invalidateSize({animate: false});
    if (!this.#view) map.fitBounds(this.#grid.bounds, {animate: false}).invalidateSize({animate: false});
    this.#fitting = false;
    this.#draw();
  }

  #moved() {
    const {lat, lng} = this.#map.getCenter();
    this.#view = [this.#map.getZoom(), lat, lng];
    this.#onMove();
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = undefined;
    const map = this.#map;
    if (!this.#grid || !$('map').clientWidth) return;
    paintCells($('cells'), map, {grid: this.#grid, shown: this.#shown, pixels: this.#pixels, hatched: !this.#streets});
    if (!this.#streets) paintCoordinates($('cells'), map);
    const middle = map.getSize().divideBy(2), perPixel = map.containerPointToLatLng(middle).distanceTo(map.containerPointToLatLng(middle.add([1, 0])));
    const length = roundStep(110 * perPixel);
    say('scale-length', metres(length));
    $('scale-line').style.width = `${length / perPixel}px`;
    $('whole-area').hidden = !this.#view;
    enable('zoom-in', map.getZoom() < deepestZoom);
    enable('zoom-out', map.getZoom() > 0);
    this.#outlineChosen();
    this.#tip(this.#tipped);
  }

  // A small cell that shows a larger one's value is marked in it, since the history is the small one's.
  #outlineChosen() {
    const holder = this.#covering(this.#chosen);
    this.#outline('chosen-cell', holder);
    this.#outline('chosen-spot', holder === this.#chosen ? undefined : this.#chosen);
  }

  #outline(id, site) {
    $(id).hidden = !(site < this.#pixels?.length);
    if ($(id).hidden) return;
    const box = L.bounds(this.#grid.boundsOf(site).map(corner => this.#map.latLngToContainerPoint(corner)));
    const middle = box.getCenter(), width = Math.max(8, box.getSize().x), height = Math.max(8, box.getSize().y);
    Object.assign($(id).style, {left: `${middle.x - width / 2}px`, top: `${middle.y - height / 2}px`, width: `${width}px`, height: `${height}px`});
  }

  #truthOf(site) {
    const {labels, bands: named} = this.#quantity, {time, values, uncertainties, spreads, bands} = this.#cells;
    return {
      time, value: labels?.[values[site]] ?? values[site], uncertainty: uncertainties[site], spread: spreads?.[site], band: named?.[bands?.[site]]?.name,
      size: this.#grid.levels.length > 1 && !this.#grid.stationAt(site) ? this.#grid.sideOf(site) : undefined,
    };
  }

  #tip(site) {
    const tip = $('tip');
    const holder = site === undefined ? site : this.#covering(site);
    this.#tipped = site;
    this.#outline('hovered-cell', holder);
    tip.hidden = $('hovered-cell').hidden;
    if (tip.hidden) return;
    const truth = this.#truthOf(holder);
    const facts = [this.#nameOf(holder), truth.size && metres(truth.size), spreadOf(truth, this.#quantity)];
    tip.replaceChildren(element('strong', {}, describe(truth, this.#quantity)), facts.filter(Boolean).join(' · '));
    const {x, y} = this.#map.latLngToContainerPoint(this.#middleOf(site)), room = this.#map.getSize();
    const beside = (at, size, limit) => `${Math.max(0, at + 14 + size > limit ? at - 14 - size : at + 14)}px`;
    Object.assign(tip.style, {left: beside(x, tip.offsetWidth, room.x), top: beside(y, tip.offsetHeight, room.y)});
  }

  // A finger cannot hover, so a tap also shows the tip. It is aimed at the cell that is drawn there, which may be a large one.
  #onTap(site) {
    this.#tip(site);
    if (site !== undefined) this.#onChoose(site, this.#covering(site));
  }

  #onKey(event) {
    const step = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1]}[event.key];
    const zoom = {'+': 1, '=': 1, '-': -1}[event.key];
    if (!this.#grid || event.ctrlKey || event.metaKey || event.altKey || !step && !zoom) return;
    event.preventDefault();
    if (zoom) return this.#map.zoomIn(zoom);
    const site = this.#grid.beside(this.#chosen ?? 0, ...step.map(cells => event.shiftKey ? 10 * cells : cells));
    this.reveal(site);
    this.#tip(site);
    this.#onChoose(site, site);
  }
}
