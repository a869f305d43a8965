const PATHS = {
  architecture: "M6 1.5h4v4H6zM1.5 10.5h4v4h-4zM10.5 10.5h4v4h-4zM8 5.5V8M3.5 10.5V8h9v2.5",
  epochs: "M2 2v12h12M4.5 4c1 5 3 6.5 9 7",
  compare: "M3 14V8M8 14V2.5M13 14V6",
  members:
    "M7 4.5a2 2 0 1 1-4 0 2 2 0 0 1 4 0zM13.5 5.5a2 2 0 1 1-4 0 2 2 0 0 1 4 0zM1.5 13.5c0-6 7-6 7 0M10 10c2.5-1 4.5.5 4.5 3.5",
  optimizers: "M2 2.5c1.5 14 10.5 14 12 0M9.5 8.5a1.5 1.5 0 1 1-3 0 1.5 1.5 0 0 1 3 0z",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  pin: "M5 2h6M6 2v4.5L4 9.5h8l-2-3V2M8 9.5V14.5",
  widen: "M9.5 2.5h4v4M6.5 13.5h-4v-4M13.5 2.5 9.5 6.5M2.5 13.5l4-4",
  add: "M8 3v10M3 8h10",
  close: "M3.5 3.5l9 9M12.5 3.5l-9 9",
  previous: "M10 3.5 5.5 8l4.5 4.5",
  next: "M6 3.5 10.5 8 6 12.5",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0zM10.3 10.3 14 14",
  warning: "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01",
  info: "M14.5 8a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0zM8 7.5V11M8 5v.01",
  settings: "M2 4.5h12M2 11.5h12M5.5 2.5v4M10.5 9.5v4",
  copy: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  play: "M5 3.5v9L12.5 8z",
  stop: "M4 4h8v8H4z",
  check: "M3 8.5 6.5 12 13 4.5",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
