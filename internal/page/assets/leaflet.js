// Leaflet, let through the page's policy, which allows no markup or script address to be set from text.
import './trust.js';
import './lib/leaflet.js';

export default window.L;
