import { render } from "preact";

render(<h1>Ensemble</h1>, document.body);
