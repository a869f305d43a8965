import type { Experiment } from "../api/types";
import { Icon, type IconName } from "../ui/Icon";

type Status = NonNullable<Experiment["status"]>;

const ICONS: Record<Status, IconName> = { running: "play", finished: "check", stopped: "stop", diverged: "warning" };

/** How far it got. That a finished run got all the way goes without saying. */
export const progressOf = ({ status, progress }: Experiment) => (status === "finished" ? null : progress);

export const statusText = (run: Experiment) => [run.status, progressOf(run)].filter(Boolean).join(", ");

export function StatusMark({ status, label }: { status: Status; label: string }) {
  return (
    <span class={`status-mark ${status}`} role="img" aria-label={label} title={label}>
      <Icon name={ICONS[status]} />
    </span>
  );
}

/** Of several runs, how many have each status. */
export function tally(runs: Experiment[]): [status: Status, count: number][] {
  return (["diverged", "running", "stopped", "finished"] as const)
    .map((status): [Status, number] => [status, runs.filter((run) => run.status === status).length])
    .filter(([, count]) => count > 0);
}
