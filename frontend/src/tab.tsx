import { render as renderInto } from "preact";

export function render(): void {
  renderInto(<h1>Ensemble</h1>, document.body);
}
