import "./tokens.css";
import "./base.css";
import "./parts.css";
import { render } from "preact";
import { App } from "./app.js";
import { followServer } from "./data.js";
import { guardText } from "./hostile-text.js";
import { followHistory } from "./place.js";
import { restoreTheme } from "./theme.js";

restoreTheme();
guardText();
followHistory();
void followServer();
render(<App />, document.getElementById("app") as HTMLElement);
