// Lists that this browser keeps for a logdir, besides their being in the link.
import { effect, type Signal, signal } from "@preact/signals";
import { type Arrival, arrival, decode } from "./link";
import type { Guard } from "./shapes";

function stored<T>(name: string, fits: Guard<T[]>): T[] {
  try {
    return decode(localStorage.getItem(name), fits) ?? [];
  } catch {
    return [];
  }
}

function store(name: string, list: unknown[]): void {
  try {
    localStorage.setItem(name, JSON.stringify(list));
  } catch {
    // Storage is blocked or full; the link still carries the setting.
  }
}

/**
 * Only the user's own changes are kept. A plain address brings them back, Back leaves the list as it is, and a link
 * shows what its sender saw. `own` holds the user's own list.
 */
export function remember<T>(key: string, state: Signal<T[]>, fits: Guard<T[]>, own = signal<T[]>([])): void {
  const name = `tb-ensemble:${key}`;
  own.value = stored(name, fits);
  let [last, lastArrival]: [T[], Arrival | null] = [state.peek(), null];
  effect(() => {
    const [list, arrived] = [state.value, arrival.value];
    if (arrived !== lastArrival) {
      last = { plain: own.peek(), history: last, link: list }[arrived.by];
      lastArrival = arrived;
      state.value = last;
    } else if (list !== last) {
      last = list;
      own.value = list;
      store(name, list);
    }
  });
}
