import { readOverview } from "../state/data";

/** Settings for reading go by folder, and so hold for `cv`, `cv#1` and `cv#2` alike. */
export function folderOf(name: string): string {
  const runs = readOverview().data?.experiments.find((one) => one.name === name)?.runs ?? [];
  return runs.some((run) => run.startsWith(name)) ? name : name.replace(/(#[^/#]+)+$/, "");
}
