import { render } from "preact";
import { App } from "./App";
import "./styles/base.css";
import "./styles/tables.css";
import "./styles/run.css";
import "./styles/call.css";
import "./styles/diff.css";
import "./styles/evaluations.css";
import "./styles/teaching.css";

render(<App />, document.getElementById("app") as HTMLElement);
