// These are the only two texts that the page's policy lets through. Leaflet probes for SVG with the first.
export const protomaps = 'lib/protomaps-leaflet.js';

window.trustedTypes?.createPolicy('default', {
  createHTML: text => text === '<svg/>' ? text : null,
  createScriptURL: text => text === protomaps ? text : null,
});
