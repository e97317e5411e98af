import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { DiffFile } from "../api/types.ts";
import { Badge, Button, plural, UnifiedDiff, visible } from "../ui/index.ts";

const filesAtOnce = 50;

export function Files({ files }: { files: DiffFile[] }): JSX.Element {
  const [shown, setShown] = useState(filesAtOnce);
  return (
    <div class="stack">
      <p class="muted">Each diff leads from the file as A left it to the file as B left it.</p>
      {files.slice(0, shown).map(({ path, a, b, same, diff }) => (
        <div key={path} class="field">
          <div class="row">
            <code class="grow text">{visible(path)}</code>
            <Badge>A: {a ?? "unchanged"}</Badge>
            <Badge>B: {b ?? "unchanged"}</Badge>
            {same && (
              <Badge tone="good" icon="check">
                ends alike
              </Badge>
            )}
          </div>
          {diff && <UnifiedDiff diff={diff} />}
        </div>
      ))}
      {files.length > shown && (
        <Button onClick={() => setShown(shown + filesAtOnce)}>
          Show more ({plural(files.length - shown, "file")})
        </Button>
      )}
    </div>
  );
}
