// Gets a resident's position, from the browser or as it is typed.
import {$, notify, onPress} from './dom.js';
import {metres, parsePosition} from './format.js';

const otherwise = 'Type a latitude and longitude, or choose a cell on the map.';
// A position that is less sure than this many metres gets a warning. A computer's is often a guess at the town.
const usualAccuracy = 100;

// onFind gives each position to find, which says if it is on the map.
export function onFind(find) {
  const look = (position, warning) => notify('map-note', find(position) ? warning : 'That position is outside the map.');
  const located = ({coords: {latitude, longitude, accuracy}}) => look({lat: latitude, lng: longitude},
    accuracy > usualAccuracy && `Your browser knows its position only to ${metres(Math.round(accuracy))}, so this may not be your cell.`);
  const refused = () => notify('map-note', `Your browser did not give its position. ${otherwise}`);
  onPress('locate', () => {
    if (!isSecureContext) return notify('map-note', `A browser gives its position only to a page on https. ${otherwise}`);
    notify('map-note', 'Asking your browser for its position.');
    navigator.geolocation.getCurrentPosition(located, refused, {enableHighAccuracy: true, timeout: 20_000});
  });
  $('position').addEventListener('keydown', ({key}) => {
    if (key !== 'Enter') return;
    const position = parsePosition($('position').value);
    if (position) look(position);
    else notify('map-note', 'Give a latitude and a longitude, as in 52.5163, 13.3777.');
  });
}
