import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatJSON } from "../api/json.ts";
import { CopyButton } from "./button.tsx";
import { plural, visible } from "./format.ts";

const charactersPerLine = 120;
// Each click shows at most this much more, so that no text can freeze the page.
const linesPerClick = 1000;

function cutAt(text: string, lines: number): number {
  let end = 0;
  for (let line = 0; line < lines && end < text.length; line++) end = text.indexOf("\n", end) + 1 || text.length;
  end = Math.min(end, lines * charactersPerLine);
  // A fold must save more room than its button takes.
  const isLittleLeft = text.length - end < 400 && text.slice(end).split("\n").length <= 12;
  return isLittleLeft ? text.length : end;
}

/** Gives the part of a text to show, made visible, and the button that shows more. */
export function useFold(text: string, lines: number): [shown: string, button: ComponentChildren] {
  const [clicks, setClicks] = useState(0);
  const end = cutAt(text, lines + clicks * linesPerClick);
  const shown = useMemo(() => visible(text.slice(0, end).toWellFormed()), [text, end]);
  const left = text.length - end;
  const button = (left > 0 || (clicks > 0 && cutAt(text, lines) < end)) && (
    <button type="button" class="fold" onClick={() => setClicks(left > 0 ? clicks + 1 : 0)}>
      {left > 0 ? `Show more (${plural(left, "character")})` : "Show less"}
    </button>
  );
  return [shown, button];
}

/** Recorded prose, folded after some lines. */
export function Text({ text, lines = 14 }: { text: string; lines?: number }): JSX.Element {
  const [shown, more] = useFold(text, lines);
  return (
    <div>
      <div class="text">{shown}</div>
      {more}
    </div>
  );
}

interface CodeProps {
  text: string;
  lines?: number;
  paint?: (shown: string) => ComponentChildren;
}

/** Recorded text in a fixed-width box, folded, with a copy button. */
export function Code({ text, lines = 24, paint }: CodeProps): JSX.Element {
  const [shown, more] = useFold(text, lines);
  return (
    <div class="code">
      <pre>{paint ? paint(shown) : shown}</pre>
      <CopyButton text={text} />
      {more}
    </div>
  );
}

/** A command to copy. */
export function Command({ text }: { text: string }): JSX.Element {
  return <Code text={text} lines={12} />;
}

const jsonToken = /("(?:[^"\\\n]|\\.)*"?:?|-?\d[\d.eE+-]*|true|false|null)/;

export function paintJSON(shown: string): ComponentChildren {
  return shown.split(jsonToken).map((piece, at) => {
    if (at % 2 === 0) return piece;
    const kind = piece.endsWith('":') ? "key" : piece.startsWith('"') ? "string" : "literal";
    return (
      <span key={at} class={`json-${kind}`}>
        {piece}
      </span>
    );
  });
}

/** Puts each short list of plain values on one line. A JSON string holds no line break, so none is touched. */
function tighten(json: string): string {
  return json.replace(/\[\n((?: +[^ \n[\]{}][^\n[\]{}]{0,70}\n){1,24}) *\]/g, (list, items: string) => {
    const line = items.trim().replace(/\n +/g, " ");
    return line.length <= 70 ? `[${line}]` : list;
  });
}

export function Json({ value, lines }: { value: unknown; lines?: number }): JSX.Element {
  return <Code text={useMemo(() => tighten(formatJSON(value)), [value])} lines={lines} paint={paintJSON} />;
}
