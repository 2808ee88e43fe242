// The streets under the cells, from the tile address or the PMTiles file that the operator named.
import {element} from './dom.js';
import L from './leaflet.js';
import {protomaps} from './trust.js';

// streetLayer loads the code for vector tiles and PMTiles only if it is needed.
export async function streetLayer({address, archive, vector, max_zoom}, maxZoom) {
  const images = {maxNativeZoom: max_zoom, maxZoom};
  if (!archive && !vector) return L.tileLayer(address, images);
  await new Promise((onload, onerror) => document.head.append(element('script', {src: protomaps, onload, onerror})));
  if (vector) return window.protomapsL.leafletLayer({url: address, flavor: 'white', lang: navigator.language.split('-')[0], maxDataZoom: max_zoom, maxZoom});
  const file = new window.protomapsL.PmtilesSource(address).p;
  return Object.assign(L.gridLayer(images), {
    createTile({z, x, y}, done) {
      const tile = element('canvas', {width: 512, height: 512});
      file.getZxy(z, x, y).then(async found => {
        if (found) tile.getContext('2d').drawImage(await createImageBitmap(new Blob([found.data])), 0, 0, tile.width, tile.height);
      }).then(() => done(null, tile), done);
      return tile;
    },
  });
}
