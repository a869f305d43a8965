/** The page around the views: TensorBoard, or a report on its own. */
export interface Host {
  /** The window whose address carries the state, and the prefix of our keys in its hash. */
  link: { window: Window; prefix: string };
  /** Calls back at once, and again on each change. */
  watchDarkMode(listener: (dark: boolean) => void): void;
  onReload(listener: () => void): void;
  isShown(): boolean;
}
