import type { ComponentChildren } from "preact";

const scriptToken =
  /(\/\/.*|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|`(?:[^`\\]|\\[\s\S])*`?|\b(?:async|await|break|catch|const|continue|else|for|function|if|let|new|of|return|throw|try|var|while|\d+)\b)/;

export function paintScript(shown: string): ComponentChildren {
  return shown.split(scriptToken).map((piece, at) => {
    if (at % 2 === 0) return piece;
    const look = piece.startsWith("//") ? "json-key" : /^\w/.test(piece) ? "json-literal" : "json-string";
    return (
      <span key={at} class={look}>
        {piece}
      </span>
    );
  });
}

const colours = [undefined, "bad", "good", "warn", "info", "accent", "info", undefined];

/** Follows only the escapes that set a text colour, all of them readable. Those that move or erase stay spelled out. */
export function paintTerminal(shown: string): ComponentChildren {
  let colour: string | undefined;
  return shown.split(/‹ESC›\[([\d;]{0,24})m/).map((piece, at) => {
    if (at % 2 === 0)
      return colour ? (
        <span key={at} style={{ color: `var(--${colour})` }}>
          {piece}
        </span>
      ) : (
        piece
      );
    for (const code of piece.replace(/[34]8;.*/, "0").split(";")) {
      if (/^(0*|39)$/.test(code)) colour = undefined;
      else if (/^[39][0-7]$/.test(code)) colour = colours[Number(code) % 10];
    }
    return null;
  });
}
