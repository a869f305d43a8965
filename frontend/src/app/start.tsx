import { effect, signal, untracked } from "@preact/signals";
import { render } from "preact";
import type { Backend } from "../api/backend";
import { pinned } from "../epochs/state";
import { connectDownloads } from "../export/download";
import type { Host } from "../host/host";
import { connectData, readOverview } from "../state/data";
import { connectLink } from "../state/link";
import { READING_SETTINGS } from "../state/reading";
import { remember } from "../state/remember";
import { isText, listOf } from "../state/shapes";
import { setDarkMode } from "../ui/theme";
import { App } from "./App";
import styles from "./styles.css";

/** Settings are remembered for each logdir, whose name comes with the first answer. */
function rememberSettings(): void {
  let done = false;
  effect(() => {
    const logdir = done ? undefined : readOverview().data?.logdir;
    if (logdir === undefined) return;
    done = true;
    untracked(() => {
      for (const setting of READING_SETTINGS) remember(logdir, setting);
      remember(logdir, { key: "pinned", state: pinned, fits: listOf(isText), initial: [], own: signal([]) });
    });
  });
}

export function start(backend: Backend, host: Host): void {
  document.documentElement.lang = "en";
  document.title ||= "Ensemble";
  document.head.appendChild(document.createElement("style")).textContent = styles;
  host.watchDarkMode(setDarkMode);
  connectLink(host.link);
  connectDownloads(host.link.window.document);
  connectData(backend, host);
  if (backend.live) rememberSettings();
  render(<App />, document.body.appendChild(document.createElement("div")));
}
