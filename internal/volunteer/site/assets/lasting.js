// What lets the page last a month on a phone: opening offline, an icon on the home screen, and storage that stays.
import { $, element, say } from './dom.js';

const linkKey = `soothsum link ${location.pathname}`;
// Only Safari on an iPhone or iPad has this. There an icon has storage of its own, apart from the browser's.
const isIPhone = 'standalone' in navigator && navigator.maxTouchPoints > 0;

// ownLink is the invite in the address or, for an icon that opens the bare page, the one that was used last.
export const ownLink = () => location.hash.slice(1) || localStorage.getItem(linkKey);

export function startLasting(link) {
  localStorage.setItem(linkKey, link);
  // The manifest's address has no invite, since a phone may send it to its maker. With no manifest, an iPhone's icon
  // keeps the whole address, which it needs.
  if (!isIPhone) document.head.append(element('link', { rel: 'manifest', href: 'manifest.json' }));
  addEventListener('beforeinstallprompt', offer => {
    offer.preventDefault();
    $('install').hidden = false;
    $('install').onclick = () => offer.prompt().finally(() => $('install').hidden = true);
  });
  addEventListener('appinstalled', askToKeep);
  const workers = navigator.serviceWorker;
  if (workers?.controller) workers.oncontrollerchange = () => $('update').hidden = false;
  $('update').onclick = () => location.reload();
  workers?.register('offline.js').catch(() => {}); // as in a private window, where the page still works online
}

async function askToKeep() {
  const isKept = navigator.standalone || await navigator.storage?.persist?.();
  const advice = isIPhone ? 'Open it at least once a week.' : 'Add it to your home screen, from the browser’s menu, and open it at least once a week.';
  say('storage', isKept ? '' : `This browser has not promised to keep what the page saves, and may clear it. ${advice} If it is cleared, ask the organiser for a new link.`);
}

let asked = false;

export function showLasting(view) {
  $('lasting').hidden = !view.Task && !view.Kept;
  $('clear').hidden = !view.Kept;
  $('iphone-tip').hidden = !isIPhone || navigator.standalone || view.Kept;
  // Some browsers put the question to the volunteer, so it waits until there is something to keep.
  if (view.Kept && !asked) askToKeep();
  asked ||= view.Kept;
}
