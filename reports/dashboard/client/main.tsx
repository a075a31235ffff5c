import "./tokens.css";
import "./base.css";
import { render } from "preact";
import { App } from "./app.js";
import { followServer } from "./data.js";

void followServer();
render(<App />, document.getElementById("app") as HTMLElement);
