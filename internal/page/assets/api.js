const patience = 30_000;

// Refusal is an answer that asking again would not change.
export class Refusal extends Error {}

// queryOf leaves out the parameters that are empty.
export const queryOf = parameters => String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => (value ?? '') !== '')));

export function address(path, parameters = {}) {
  const query = queryOf(parameters);
  return `${path}${query && '?'}${query}`;
}

export async function get(path, parameters, signal = AbortSignal.timeout(patience)) {
  const response = await fetch(address(path, parameters), {signal});
  const reply = await response.json();
  if (!response.ok) throw new (response.status === 503 ? Error : Refusal)(reply.error);
  return reply;
}

// newest makes a get that abandons its last request, so that a slow answer
// never replaces a newer one. The abandoned one fails with an AbortError.
export function newest() {
  let last;
  return (path, parameters) => {
    last?.abort();
    const mine = last = new AbortController();
    const timer = setTimeout(() => mine.abort(new Error('no answer')), patience);
    return get(path, parameters, mine.signal).finally(() => clearTimeout(timer));
  };
}
