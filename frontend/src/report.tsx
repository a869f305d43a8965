import { embeddedBackend } from "./api/embedded";
import { start } from "./app/start";
import { standaloneHost } from "./host/standalone";

function open(): void {
  const data = document.getElementById("ensemble-data")?.textContent;
  if (!data) throw new Error("This report has no #ensemble-data element. Write it again with `tb-ensemble report`.");
  start(embeddedBackend(JSON.parse(data)), standaloneHost());
}

if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", open);
else open();
