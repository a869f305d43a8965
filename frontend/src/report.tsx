import { embeddedBackend, unpacked } from "./api/embedded";
import type { ReportData } from "./api/types";
import { start } from "./app/start";
import { standaloneHost } from "./host/standalone";

function open(): void {
  const data = document.getElementById("ensemble-data")?.textContent;
  if (!data) throw new Error("This report has no #ensemble-data element. Write it again with `tb-ensemble report`.");
  const { texts, ...packed } = JSON.parse(data);
  start(embeddedBackend(unpacked(packed, texts) as ReportData), standaloneHost());
}

if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", open);
else open();
