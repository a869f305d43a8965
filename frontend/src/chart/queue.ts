// Charts with hundreds of lines are drawn one after each frame, so that a click is answered before they all are.

const waiting = new Set<() => void>();
let running = false;

function runAfterNextFrame(): void {
  running = waiting.size > 0;
  if (!running) return;
  requestAnimationFrame(() =>
    setTimeout(() => {
      const [job] = waiting;
      if (job) waiting.delete(job);
      runAfterNextFrame();
      job?.();
    }),
  );
}

/** Returns a function that takes the job back. */
export function enqueue(job: () => void): () => void {
  waiting.add(job);
  if (!running) runAfterNextFrame();
  return () => waiting.delete(job);
}
