import { signal } from "@preact/signals";

/** As many as theme.css defines. */
const SERIES_COLORS = 24;
const MEMBER_COLORS = 8;
/** Hues that go round by this angle never repeat, and those that follow each other are far apart. */
const GOLDEN_ANGLE = 137.508;

export const FONT = 'Roboto, system-ui, "Segoe UI", Helvetica, Arial, sans-serif';

export const darkMode = signal(false);

// Colours are named by their CSS variable, so one name serves the page, a canvas and a download.
export const seriesColor = (index: number) =>
  index < SERIES_COLORS
    ? `var(--series-${index})`
    : `hsl(${((index * GOLDEN_ANGLE) % 360).toFixed(1)} ${45 + 20 * (index % 3)}% var(--series-lightness))`;
export const memberColor = (index: number) => `var(--member-${index % MEMBER_COLORS})`;
export const INK = {
  text: "var(--text)",
  muted: "var(--muted)",
  grid: "var(--grid)",
  surface: "var(--surface)",
  accent: "var(--accent)",
  danger: "var(--danger)",
};

const resolved = new Map<string, string>();

export function resolveColor(color: string, dark: boolean): string {
  const key = `${dark}${color}`;
  if (!resolved.has(key)) {
    const probe = document.body.appendChild(document.createElement("i"));
    probe.className = dark ? "dark" : "light";
    probe.style.color = color;
    resolved.set(key, getComputedStyle(probe).color);
    probe.remove();
  }
  return resolved.get(key) as string;
}

export function setDarkMode(dark: boolean): void {
  document.documentElement.classList.toggle("dark", dark);
  darkMode.value = dark;
}
