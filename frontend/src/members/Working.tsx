import { useEffect, useState } from "preact/hooks";
import type { MemberProgress } from "../api/wire/members";
import { askMemberProgress } from "../state/data";
import { formatCount } from "../text/format";
import { Pending } from "../ui/states";

const POLL_MS = 700;

/** Stands in for the cards, and says how far the server has come if that takes a while. */
export function Working({ name, error }: { name: string; error?: string }) {
  const [progress, setProgress] = useState<MemberProgress | null>(null);
  useEffect(() => {
    if (error) return;
    const timer = setInterval(() => askMemberProgress(name).then(setProgress, () => setProgress(null)), POLL_MS);
    return () => clearInterval(timer);
  }, [name, error]);
  return (
    <>
      {progress && !error && (
        <label class="working muted">
          <progress value={progress.done} max={progress.total} />
          {progress.doing}: {formatCount(progress.done)} of {formatCount(progress.total)}
        </label>
      )}
      <Pending error={error} height={320} />
    </>
  );
}
