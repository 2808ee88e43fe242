// The bar at the foot of the screen. It keeps in sight what is not sent, the deadline, and the button.
import { $, goTo, say, tell } from './dom.js';
import { addEntry, hasEntry } from './entry.js';
import { saveAnswers } from './items.js';
import { are, count, isByItem, moment, nounOf } from './words.js';

// failed is the action whose failure is shown.
let act, view, busy = '', failed;

export const isBusy = () => Boolean(busy);

const needsHome = () => view.Home?.Answer === '';
const isAllSent = () => view.MayCount && !view.Due && !view.Obstacle && !hasEntry();

function state() {
  const unsent = view.Fates['not-sent'] ?? 0, changes = unsent + view.Dropped, noun = nounOf(view.Task);
  if (busy) return busy;
  if (view.IsWithdrawing) return `Taking back was cut off. Your ${noun}s may still count.`;
  if (view.IsCutOff) return 'It is not certain what arrived. Send again.';
  if (hasEntry()) return 'What you are typing is not sent yet.';
  if (view.Obstacle && !view.Due) return `These ${noun}s cannot be sent. The page says why.`;
  if (view.Due && needsHome()) return 'Before you send, say where your home is.';
  if (changes) return `${count(changes, view.MayCount && (view.Dropped || isByItem(view.Task)) ? 'change' : noun)} ${are(changes)} not sent.`;
  if (view.Fates['taken-back'] && !view.MayCount) return `Taken back.${view.Fates.counted ? ' What was counted stays.' : ''}`;
  if (view.Due) return 'You have changes that are not sent.';
  return view.MayCount ? `Sent.${unreadable() ? '' : ' You can close this page.'}` : 'There is nothing to send.';
}

function unreadable() {
  const names = [...view.Parts ?? [], ...view.Answers ?? []].filter(each => each.Fault).map(each => each.Name ?? each.Object);
  return names.length ? `${names[0]}${names.length > 1 ? ` and ${names.length - 1} more` : ''} ${are(names.length)} left out.` : '';
}

function deadline() {
  const { Closes, SummaryCloses, Task: task } = view, isAhead = time => new Date(time) > Date.now();
  const sooner = task.ExpectedUsers && !task.Every ? `, or sooner if ${task.ExpectedUsers} people have sent` : '';
  if (view.Stage === 'paused') return 'The organiser’s server is off just now.';
  if (isAllSent()) {
    const nextMinute = Math.ceil(new Date(view.ResultAfter) / 60000) * 60000;
    return isAhead(view.ResultAfter) ? `Come back for the result after ${moment(nextMinute)}${sooner}.` : 'Come back soon for the result.';
  }
  if (isAhead(Closes) && SummaryCloses) return `Send by ${moment(Closes)} for the area’s result, and by ${moment(SummaryCloses)} for the summary.`;
  if (isAhead(SummaryCloses)) return `Send by ${moment(SummaryCloses)} for the summary.`;
  if (isAhead(Closes)) return `Send by ${moment(Closes)}.${sooner && ` It closes sooner if ${task.ExpectedUsers} people have sent.`}`;
  return Closes && !task.Every ? 'The deadline has passed, but you can try.' : '';
}

export function showBar(shown = view) {
  view = shown;
  say('state', [state(), !busy && unreadable()].filter(Boolean).join(' '));
  say('deadline', busy ? '' : deadline());
  $('bar').classList.toggle('good', isAllSent() && !busy);
  // It is never disabled outright, which would drop the keyboard's focus, and a tap that comes while an answer is saved.
  $('send').ariaDisabled = Boolean(busy) || !view.Due && !hasEntry();
  say('send', isAllSent() ? 'Sent' : 'Send');
  const isMended = failed === 'send' ? !view.Due : !view.MayCount; // as by a later look
  if (isMended) tell('send-failure', null);
}

// transmit gives the view that follows. aftermath says what a failure leaves behind.
async function transmit(request, waiting, aftermath) {
  busy = waiting;
  tell('send-failure', null);
  showBar();
  const after = navigator.onLine ? await act(request) : { ...view, Failure: { Words: 'You are offline.', IsOffline: true } };
  busy = '';
  failed = request.Action;
  // If the task has closed meanwhile, the bar is gone.
  if (!$('bar').hidden) showBar();
  tell($('bar').hidden ? 'alert' : 'send-failure', after.Failure, aftermath(after));
  return after;
}

async function send(onSent) {
  if (busy) return;
  await saveAnswers();
  if (hasEntry() && !await addEntry() || busy || !view.Due) return;
  if (needsHome()) return goTo('home-title');
  const aftermath = () => `Your ${nounOf(view.Task)}s are still on this device.`;
  const { Failure } = await transmit({ Action: 'send', Run: view.Task.Run }, 'Sending. Keep this page open…', aftermath);
  if (!Failure) onSent();
}

async function withdraw() {
  if (busy) return;
  const aftermath = after => after.IsWithdrawing ? 'What you sent may still count. The page keeps trying while it is open.' : 'It was not taken back: what you sent still counts.';
  await transmit({ Action: 'withdraw' }, 'Taking it back…', aftermath);
  if ($('withdraw').hidden) $('send').focus();
}

export function startBar(perform, onSent) {
  act = perform;
  $('send').onclick = () => send(onSent);
  $('withdraw').onclick = withdraw;
  $('entry').addEventListener('input', () => showBar());
}
