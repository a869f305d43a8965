// Settings that this browser keeps for a logdir, besides their being in the link.
import { effect, type Signal } from "@preact/signals";
import { type Arrival, arrival, decode } from "./link";
import type { Guard } from "./shapes";

export interface Remembered<T> {
  key: string;
  state: Signal<T>;
  fits: Guard<T>;
  initial: T;
  /** What the user last set in this browser. A link may bring something else. */
  own: Signal<T>;
}

function stored<T>(name: string, fits: Guard<T>): T | undefined {
  try {
    return decode(localStorage.getItem(name), fits);
  } catch {
    return undefined;
  }
}

function store(name: string, value: unknown): void {
  try {
    localStorage.setItem(name, JSON.stringify(value));
  } catch {
    // Storage is blocked or full; the link still carries the setting.
  }
}

/**
 * Only the user's own changes are kept. A plain address brings them back, and a link shows what its sender saw.
 * Back and Forward bring a setting as it last was in the visit that they lead to.
 */
export function remember<T>(logdir: string, { key, state, fits, initial, own }: Remembered<T>): void {
  const name = `tb-ensemble:${key}:${logdir}`;
  own.value = stored(name, fits) ?? initial;
  const byVisit = new Map<number, T>();
  let lastArrival: Arrival | null = null;
  effect(() => {
    const [value, arrived] = [state.value, arrival.value];
    if (arrived !== lastArrival) {
      lastArrival = arrived;
      if (!byVisit.has(arrived.visit)) byVisit.set(arrived.visit, arrived.isPlain ? own.peek() : value);
      state.value = byVisit.get(arrived.visit) as T;
    } else if (value !== byVisit.get(arrived.visit)) {
      byVisit.set(arrived.visit, value);
      own.value = value;
      store(name, value);
    }
  });
}
