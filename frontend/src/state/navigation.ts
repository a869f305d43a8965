import { linked, navigate } from "./link";
import { isText, orNull } from "./shapes";

/** The id of an entry in app/views.ts; null until the logs are read. */
export const view = linked("view", null, orNull(isText));

/** Opens a view, with whatever `prepare` sets for it, as one step that Back undoes. */
export function openView(id: string, prepare?: () => void): void {
  navigate(() => {
    prepare?.();
    view.value = id;
  });
}
