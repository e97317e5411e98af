import "./ui/tokens.css";
import "./ui/base.css";
import "./ui/ui.css";
import { render } from "preact";
import { SourceContext, serverSource } from "./api/source.ts";
import { embeddedSource } from "./api/static.ts";
import { adoptToken } from "./api/token.ts";
import { App } from "./app.tsx";
import { ErrorState } from "./ui/index.ts";

async function start(root: HTMLElement): Promise<void> {
  root.replaceChildren();
  try {
    const embedded = await embeddedSource();
    if (!embedded) adoptToken();
    render(
      <SourceContext.Provider value={embedded ?? serverSource}>
        <App />
      </SourceContext.Provider>,
      root,
    );
  } catch (error) {
    render(<ErrorState error={error} />, root);
  }
}

void start(document.getElementById("app") ?? document.body);
