// State that lives in the page's address, so that a link or a reload brings the same view back.
import { batch, effect, type Signal, signal } from "@preact/signals";
import type { Host } from "../host/host";
import { readHash, writeHash } from "./hash";
import type { Guard } from "./shapes";

interface Field {
  /** Undefined at the default, which stays out of the link. */
  encode(): string | undefined;
  restore(text: string | undefined): void;
}

const fields = new Map<string, Field>();

/** Links are edited by hand and outlive versions: what does not parse or fit gives undefined. */
export function decode<T>(text: string | null | undefined, fits: Guard<T>): T | undefined {
  if (text == null) return undefined;
  if (fits(text)) return text;
  try {
    const value: unknown = JSON.parse(text);
    return fits(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

export function linked<T>(key: string, initial: NoInfer<T>, fits: Guard<T>): Signal<T> {
  const state = signal<T>(initial);
  const asText = (value: T) => (typeof value === "string" ? value : JSON.stringify(value));
  const encode = () => (JSON.stringify(state.value) === JSON.stringify(initial) ? undefined : asText(state.value));
  fields.set(key, {
    encode,
    restore(text) {
      if (text !== encode()) state.value = decode(text, fits) ?? initial;
    },
  });
  return state;
}

/** How the page came to its address. */
export interface Arrival {
  /** Whether the address holds nothing of ours. */
  isPlain: boolean;
  /** Each address that is opened begins a visit. The steps that follow from it, and Back to them, are part of it. */
  visit: number;
}

export const arrival = signal<Arrival>({ isPlain: false, visit: 0 });

const VISIT = "ensembleVisit";
let isNavigating = false;

/** Makes the changes as one step that Back undoes. Any other change rewrites the current address. */
export function navigate(change: () => void): void {
  isNavigating = true;
  try {
    batch(change);
  } finally {
    isNavigating = false;
  }
}

export function connectLink({ window: owner, prefix }: Host["link"]): void {
  const restore = (state: Record<string, number> | null) => {
    const entries = readHash(owner.location.hash, prefix);
    batch(() => {
      for (const [key, field] of fields) field.restore(entries.get(key));
      arrival.value = { isPlain: entries.size === 0, visit: state?.[VISIT] ?? Math.random() };
    });
  };
  restore(owner.history.state);
  owner.addEventListener("popstate", ({ state }) => restore(state));
  effect(() => {
    const entries = new Map<string, string>();
    for (const [key, field] of fields) {
      const text = field.encode();
      if (text !== undefined) entries.set(key, text);
    }
    const { history, location } = owner;
    const address = new URL(location.href);
    address.hash = writeHash(address.hash, prefix, entries);
    const state = { ...history.state, [VISIT]: arrival.value.visit };
    try {
      if (isNavigating && address.href !== location.href) {
        history.replaceState(state, "");
        history.pushState(state, "", address);
      } else history.replaceState(state, "", address);
    } catch {
      // Safari limits how often the address may change; the next change writes all of it again.
    }
  });
}
