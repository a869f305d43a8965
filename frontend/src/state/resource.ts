import { type Signal, signal } from "@preact/signals";

/** Neither field is set until the first answer. */
export interface Resource<T> {
  data?: T;
  error?: string;
}

interface Entry {
  state: Signal<Resource<unknown>>;
  stamp: string | null;
  busy: boolean;
}

/**
 * Answers by key, for components to read while they render. An answer whose stamp is out of date stays on screen
 * until the next one arrives, and only what is being read is ever asked for again.
 */
export class ResourceCache {
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly capacity: number) {}

  read<T>(key: string, stamp: string, load: () => Promise<T>): Resource<T> {
    const entry = this.touch(key);
    if (entry.stamp !== stamp && !entry.busy) {
      entry.stamp = stamp;
      entry.busy = true;
      const settle = (state: Resource<T>) => {
        entry.busy = false;
        entry.state.value = state;
      };
      load().then(
        (data) => settle({ data }),
        (error: Error) => settle({ ...(entry.state.peek() as Resource<T>), error: error.message }),
      );
    }
    return entry.state.value as Resource<T>;
  }

  private touch(key: string): Entry {
    const entry = this.entries.get(key) ?? { state: signal({}), stamp: null, busy: false };
    this.entries.delete(key);
    this.entries.set(key, entry);
    if (this.entries.size > this.capacity) this.entries.delete(this.entries.keys().next().value as string);
    return entry;
  }
}
