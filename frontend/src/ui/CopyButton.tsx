import { useState } from "preact/hooks";
import { IconButton } from "./controls";

const CONFIRM_MS = 1500;

/** A page that is served without HTTPS has no clipboard of its own, but may still copy a selection. */
function copyBySelecting(text: string): boolean {
  const [focused, field] = [document.activeElement, document.body.appendChild(document.createElement("textarea"))];
  field.value = text;
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  if (focused instanceof HTMLElement) focused.focus();
  return copied;
}

export function CopyButton({ label, text }: { label: string; text: string }) {
  const [copied, setCopied] = useState(false);
  const copy = async () => {
    const written = navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    setCopied((await written) || copyBySelecting(text));
    setTimeout(() => setCopied(false), CONFIRM_MS);
  };
  return <IconButton icon={copied ? "check" : "copy"} label={copied ? "Copied" : label} onClick={copy} />;
}
