import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { isObject, parseExact } from "../api/json.ts";
import type { File, Result } from "../api/types.ts";
import { Badge, Code, Json, oneLine, type Tone, UnifiedDiff, visible } from "../ui/index.ts";
import { Images } from "./images.tsx";
import { paintScript, paintTerminal } from "./paint.tsx";

/** Scripts, commands and texts of several lines stand apart, as JSON would escape them. */
export function Arguments({ args, lines }: { args: unknown; lines?: number }): JSX.Element {
  const fields = isObject(args) ? Object.entries(args) : [];
  const blocks = fields.filter(
    ([name, value]) => typeof value === "string" && (name === "code" || name === "command" || value.includes("\n")),
  );
  if (blocks.length === 0) return <Json value={args} lines={lines} />;
  const rest = fields.filter((field) => !blocks.includes(field));
  return (
    <div class="pieces">
      {rest.length > 0 && <Json value={Object.fromEntries(rest)} lines={lines} />}
      {blocks.map(([name, value]) => (
        <div key={name}>
          <div class="piece-label mono">{oneLine(name)}</div>
          <Code text={String(value)} lines={lines} paint={name === "code" ? paintScript : undefined} />
        </div>
      ))}
    </div>
  );
}

function structureOf(text: string): unknown {
  try {
    return /^\s*[[{]/.test(text) ? parseExact(text) : undefined;
  } catch {
    return undefined;
  }
}

export function ResultView({ result, lines }: { result: Result; lines?: number }): JSX.Element {
  const structure = useMemo(() => structureOf(result.text), [result.text]);
  const [asRecorded, setAsRecorded] = useState(false);
  return (
    <div class="pieces">
      {structure !== undefined && !asRecorded ? (
        <Json value={structure} lines={lines} />
      ) : result.text ? (
        <Code text={result.text} lines={lines} paint={asRecorded ? undefined : paintTerminal} />
      ) : (
        result.content === undefined && <p class="muted">The result is empty.</p>
      )}
      <Images within={result.content} />
      {lines === undefined && (structure !== undefined || result.text.includes("\x1b")) && (
        <button type="button" class="fold" onClick={() => setAsRecorded(!asRecorded)}>
          {asRecorded ? "Show formatted" : "Show as recorded"}
        </button>
      )}
    </div>
  );
}

const fileTones: Record<string, Tone> = { added: "good", modified: "warn", deleted: "bad" };
const filesAtOnce = 30;

export function Files({ files }: { files: File[] }): JSX.Element {
  const [shown, setShown] = useState(filesAtOnce);
  return (
    <div class="stack">
      {files.slice(0, shown).map(({ path, kind, diff }) => (
        <div key={path} class="pieces">
          <div class="row">
            <Badge tone={fileTones[kind]}>{kind}</Badge>
            <code class="text grow">{visible(path)}</code>
          </div>
          {diff && <UnifiedDiff diff={diff} />}
        </div>
      ))}
      {shown < files.length && (
        <button type="button" class="fold" onClick={() => setShown(shown + 10 * filesAtOnce)}>
          Show more ({files.length - shown} left)
        </button>
      )}
    </div>
  );
}
