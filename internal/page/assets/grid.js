// A task's cells, numbered as the cloud numbers them: the smallest from west to east and then
// from south to north, and then each level of those that are twice as large. A summary's stations follow.
import {clamp} from './format.js';

// A station is outlined this many degrees of latitude, or about 50 m, each way.
const stationReach = 0.00045;

export class Grid {
  constructor(map) { Object.assign(this, {stations: []}, map); }

  stationAt(site) { return this.stations[site - this.levels.at(-1)]; }

  get bounds() { return [[this.south, this.west], [this.north, this.east]]; }

  // The column or row of the smallest cells at a place is -1 outside the map.
  columnAt(lon) { return lon < this.west || lon > this.east ? -1 : Math.min(Math.floor((lon - this.west) / this.cell_width), this.columns - 1); }

  rowAt(lat) { return lat < this.south || lat > this.north ? -1 : Math.min(Math.floor((lat - this.south) / this.cell_height), this.rows - 1); }

  siteAt({lat, lng}) {
    const column = this.columnAt(lng), row = this.rowAt(lat);
    return column < 0 || row < 0 ? undefined : row * this.columns + column;
  }

  #columnsOf(level) { return Math.ceil(this.columns / 2 ** level); }

  // locate gives the column and row of the smallest cell in a site's south-west corner, or of the one that holds a station.
  locate(site) {
    const station = this.stationAt(site);
    if (station) return {level: 0, column: this.columnAt(station.lon), row: this.rowAt(station.lat)};
    const level = this.levels.findIndex(end => site < end), within = site - (this.levels[level - 1] ?? 0), columns = this.#columnsOf(level);
    return {level, column: within % columns << level, row: Math.floor(within / columns) << level};
  }

  // The last column and row end at the area's edge, which makes them narrower or wider than the rest.
  boundsOf(site) {
    if (this.stationAt(site)) {
      const {lat, lon} = this.stationAt(site), across = stationReach / Math.cos(lat * Math.PI / 180);
      return [[lat - stationReach, lon - across], [lat + stationReach, lon + across]];
    }
    const {level, column, row} = this.locate(site);
    const corner = (across, up) => [
      up < this.rows ? this.south + up * this.cell_height : this.north,
      across < this.columns ? this.west + across * this.cell_width : this.east,
    ];
    return [corner(column, row), corner(column + 2 ** level, row + 2 ** level)];
  }

  sideOf(site) { return this.cell * 2 ** this.locate(site).level; }

  // covering is the smallest cell with a value that holds a site, or else the site itself.
  covering(site, hasValue) {
    if (this.stationAt(site)) return site;
    for (let {level, column, row} = this.locate(site); level < this.levels.length; level++) {
      const holder = (this.levels[level - 1] ?? 0) + (row >> level) * this.#columnsOf(level) + (column >> level);
      if (hasValue(holder)) return holder;
    }
    return site;
  }

  beside(site, east, north) {
    const {column, row} = this.locate(site);
    return clamp(row + north, 0, this.rows - 1) * this.columns + clamp(column + east, 0, this.columns - 1);
  }
}
