import type { Host } from "./host";

export function standaloneHost(): Host {
  return {
    link: { window, prefix: "" },
    watchDarkMode(listener) {
      const preference = matchMedia("(prefers-color-scheme: dark)");
      preference.addEventListener("change", () => listener(preference.matches));
      listener(preference.matches);
    },
    onReload() {},
    isShown: () => !document.hidden,
  };
}
