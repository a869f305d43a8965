import { linked } from "./link";
import { isText, orNull } from "./shapes";

/** The id of an entry in app/views.ts; null until the user picks one. */
export const view = linked("view", null, orNull(isText));
