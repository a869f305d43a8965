import { useRef, useState } from "preact/hooks";
import { type Downloadable, download, type Format } from "../export/download";
import { Button } from "./controls";
import { Icon } from "./Icon";

const FORMATS: Format[] = ["svg", "png", "csv"];

export function DownloadMenu({ item }: { item: Downloadable }) {
  const [open, setOpen] = useState(false);
  const [failure, setFailure] = useState<string | null>(null);
  const trigger = useRef<HTMLButtonElement>(null);
  const close = () => {
    setOpen(false);
    setFailure(null);
    trigger.current?.focus();
  };
  const save = (format: Format) => download(item, format).then(close, (error: Error) => setFailure(error.message));
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it only hears what bubbles up from its buttons.
    <div
      class="menu"
      onKeyDown={(event) => event.key === "Escape" && close()}
      onFocusOut={(event) => event.currentTarget.contains(event.relatedTarget as Node) || setOpen(false)}
      // Safari does not focus a clicked button, and the menu would close before the click arrived.
      onMouseDown={(event) => {
        event.preventDefault();
        trigger.current?.focus();
      }}
    >
      <button
        ref={trigger}
        type="button"
        class="quiet"
        title="Download"
        aria-label={`Download ${item.title}`}
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      >
        <Icon name="download" />
      </button>
      {open && (
        <div class="menu-items">
          {FORMATS.map((format) => (
            <Button key={format} onClick={() => save(format)}>
              {format.toUpperCase()}
            </Button>
          ))}
          {failure && <p role="alert">Could not save it: {failure}</p>}
        </div>
      )}
    </div>
  );
}
