import { experimentColor } from "../state/selection";
import { byName } from "../text/match";
import type { Group } from "./groups";

/** A group wears the colour of its first run by name, which stays the same as their ranks change. */
export function groupColor({ entries }: Group): string {
  const names = entries.map(({ experiment }) => experiment.name);
  return experimentColor(names.reduce((first, name) => (byName(name, first) < 0 ? name : first)));
}
