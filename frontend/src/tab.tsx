import { serverBackend } from "./api/server";
import { start } from "./app/start";
import { tensorBoardHost } from "./host/tensorboard";

/** TensorBoard calls this in the tab's iframe. */
export function render(): void {
  start(serverBackend, tensorBoardHost());
}
