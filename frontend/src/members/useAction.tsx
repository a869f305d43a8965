import { useState } from "preact/hooks";
import { Button } from "../ui/controls";
import { Note } from "../ui/states";

/** Buttons that wait for the server, and the note that says why the last one failed. */
export function useAction() {
  const [busy, setBusy] = useState<string | null>(null);
  const [error, setError] = useState<string | null>(null);
  const start = async (label: string, action: () => Promise<void>) => {
    setBusy(label);
    setError(null);
    await action().catch((reason: Error) => setError(reason.message));
    setBusy(null);
  };
  return {
    button: (label: string, action: () => Promise<void>, look?: "outlined") => (
      <Button look={look} onClick={() => busy === null && start(label, action)}>
        {busy === label ? `${label}…` : label}
      </Button>
    ),
    failure: error && (
      <div role="alert" class="card-text">
        <Note tone="warning">Nothing was written. {error}</Note>
      </div>
    ),
  };
}
