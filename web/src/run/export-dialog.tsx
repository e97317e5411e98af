import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { messageOf, request, runPath } from "../api/client.ts";
import { Button, Dialog, Notice, plural, saveFile, type Tone, visible } from "../ui/index.ts";

const formats = [
  { id: "html", name: "Web page", use: "This viewer as one read-only file, for a bug report." },
  { id: "retake", name: "Recording", use: "The whole run, to import, fork or keep as a test." },
  { id: "messages", name: "Messages", use: "Only the conversation." },
];

export function ExportDialog({ run, onClose }: { run: string; onClose: () => void }): JSX.Element {
  const [busy, setBusy] = useState(false);
  const [outcome, setOutcome] = useState<{ tone: Tone; text: string }>();
  async function save(format: string): Promise<void> {
    setBusy(true);
    try {
      const response = await request("GET", runPath(run, "export"), { query: { format } });
      const { headers } = response;
      const name = headers.get("Content-Disposition")?.match(/filename="?([^";]+)/)?.[1] ?? run;
      saveFile(name, new Blob([await response.blob()], { type: "application/octet-stream" }));
      const warning = headers.get("Retake-Warning");
      const saved = `Saved ${name}, with ${plural(Number(headers.get("Retake-Redacted")), "secret")} redacted.`;
      setOutcome(warning ? { tone: "warn", text: `${saved}\n${warning}` } : { tone: "good", text: saved });
    } catch (error) {
      setOutcome({ tone: "bad", text: messageOf(error) });
    }
    setBusy(false);
  }
  return (
    <Dialog title="Export this run" onClose={onClose}>
      {formats.map(({ id, name, use }) => (
        <div key={id} class="row">
          <div class="grow">
            <h3>{name}</h3>
            <p class="muted">{use}</p>
          </div>
          <Button icon="download" aria-label={`Save as ${name}`} disabled={busy} onClick={() => save(id)}>
            Save
          </Button>
        </div>
      ))}
      <Notice tone={outcome?.tone}>
        {visible(outcome?.text ?? "Keys that Retake recognises are redacted. Read the file before you share it.")}
      </Notice>
    </Dialog>
  );
}
