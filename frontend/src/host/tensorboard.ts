// Everything that leans on TensorBoard's unofficial behaviour is in this file. The tab works without any of it.
import type { Host } from "./host";
import { standaloneHost } from "./standalone";

export function tensorBoardHost(): Host {
  // Null outside an iframe, and in one whose parent we may not read.
  const frame = window.frameElement;
  if (!frame) return standaloneHost();
  return {
    link: { window: parent, prefix: "p.ensemble." },
    watchDarkMode(listener) {
      const { body } = parent.document;
      const report = () => listener(body.classList.contains("dark-mode"));
      new MutationObserver(report).observe(body, { attributeFilter: ["class"] });
      report();
    },
    onReload(listener) {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = ({ data }) => {
        const message = JSON.parse(data);
        if (message.isReply) return;
        // TensorBoard holds on to each message until it is answered.
        port1.postMessage(JSON.stringify({ ...message, payload: null, isReply: true }));
        if (message.type === "experimental.DataReloaded") listener();
      };
      parent.postMessage("experimental.bootstrap", location.origin, [port2]);
    },
    isShown: () => !document.hidden && frame.getClientRects().length > 0,
  };
}
