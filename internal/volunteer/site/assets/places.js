// Places in words. The page fetches no street names, which would tell a map's server where the volunteer measures.
// So a place is named by where it lies from home, or else from the middle of the task's area.
import { element } from './dom.js';
import { capital, moment } from './words.js';

const metresPerDegree = 111195;
const directions = ['north', 'north-east', 'east', 'south-east', 'south', 'south-west', 'west', 'north-west'];

// offset is how many metres east and north one [lat, lon] lies from another.
export const offset = ([lat, lon], [fromLat, fromLon]) =>
  [(lon - fromLon) * metresPerDegree * Math.cos(fromLat * Math.PI / 180), (lat - fromLat) * metresPerDegree];

export const middleOf = map => [(map.South + map.North) / 2, (map.West + map.East) / 2];

export const distance = metres => metres < 995 ? `${Math.round(metres / 10) * 10}\u00a0m` : `${(metres / 1000).toLocaleString(undefined, { maximumFractionDigits: 1 })}\u00a0km`;

// homeOf is the [lat, lon] of an answer that gives one.
export const homeOf = answer => answer?.includes(',') ? answer.split(',').map(Number) : null;

export function whereIs(point, map, home) {
  if (!home && !map) return 'a place on the map';
  const [east, north] = offset(point, home ?? middleOf(map)), metres = Math.hypot(east, north);
  const origin = home ? 'home' : 'the middle';
  if (metres < 50) return `at ${origin}`;
  return `${distance(metres)} ${directions[Math.round(Math.atan2(east, north) / (Math.PI / 4) + 8) % 8]} of ${origin}`;
}

// subject says what a line is about: its place or name, and below that its time and quantity.
export function subject(line, { Map: map, IsOneArea, IsSummary }, home) {
  const named = line.Object !== line.Time && line.Object;
  const where = line.Lat && whereIs([Number(line.Lat), Number(line.Lon)], map, home);
  const place = IsOneArea ? 'The whole area' : /^station/.test(line.Object) ? `The station, ${where}` : where && capital(where);
  const [first, ...rest] = [line.Lat ? place : named, line.Quantity, line.Time && !IsSummary && `from ${moment(line.Time)}`].filter(Boolean);
  return [first, rest.length > 0 && element('small', {}, rest.join(', '))];
}

// streetMap is a link, so that the other site hears of a place only if the volunteer asks.
export const streetMap = (text, query) =>
  element('a', { href: `https://www.openstreetmap.org/?${new URLSearchParams(query)}`, target: '_blank', rel: 'noreferrer' }, text);
