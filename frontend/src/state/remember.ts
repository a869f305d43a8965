import { effect, type Signal } from "@preact/signals";
import { decode } from "./link";
import type { Guard } from "./shapes";

/** Keeps a list in this browser, under `key`. A list that came with the link wins over the stored one. */
export function remember<T>(key: string, state: Signal<T[]>, fits: Guard<T[]>): void {
  try {
    const name = `tb-ensemble:${key}`;
    const stored = decode(localStorage.getItem(name), fits);
    if (stored?.length && state.peek().length === 0) state.value = stored;
    effect(() => localStorage.setItem(name, JSON.stringify(state.value)));
  } catch {
    // Storage is blocked or full; the link still carries the setting.
  }
}
