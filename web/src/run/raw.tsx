import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Detail } from "../api/types.ts";
import { Button, Code, formatBytes, Json, paintJSON, saveFile } from "../ui/index.ts";
import { Section } from "./message.tsx";

const dumpedBytes = 4096;

function hexDump(bytes: Uint8Array): string {
  const hex = (value: number, width: number): string => value.toString(16).padStart(width, "0");
  const lines: string[] = [];
  for (let at = 0; at < Math.min(bytes.length, dumpedBytes); at += 16) {
    lines.push(`${hex(at, 4)}  ${Array.from(bytes.subarray(at, at + 16), (byte) => hex(byte, 2)).join(" ")}`);
  }
  if (bytes.length > dumpedBytes) lines.push("… save it to see the rest");
  return lines.join("\n");
}

interface BodyProps {
  title: string;
  file: string;
  text?: string;
  base64?: string;
}

function Body({ title, file, text, base64 }: BodyProps): JSX.Element {
  const bytes = useMemo(
    () =>
      text === undefined
        ? Uint8Array.from(atob(base64 ?? ""), (byte) => byte.charCodeAt(0))
        : new TextEncoder().encode(text),
    [text, base64],
  );
  if (bytes.length === 0)
    return (
      <Section
        title={title}
        note={(text ?? base64) === undefined ? "was left out of this export" : "has no stored bytes"}
      >
        {null}
      </Section>
    );
  const save = (
    <Button
      small
      variant="quiet"
      icon="download"
      onClick={() => saveFile(file, new Blob([bytes], { type: "application/octet-stream" }))}
    >
      {formatBytes(bytes.length)}
    </Button>
  );
  return (
    <Section title={title} note={save}>
      {text === undefined ? <Code text={hexDump(bytes)} /> : <Code text={text} lines={10} paint={paintJSON} />}
    </Section>
  );
}

/** The stored bytes, and the step's own record. */
export function Raw({ detail: { run, step, exchange } }: { detail: Detail }): JSX.Element {
  const name = `${run.runId}-${exchange?.step}`;
  return (
    <>
      {exchange && (
        <>
          <Body
            title={`Request of step ${exchange.step}`}
            file={`${name}-request`}
            text={exchange.requestBody}
            base64={exchange.requestBase64}
          />
          <Body
            title={`Reply of step ${exchange.step}`}
            file={`${name}-reply`}
            text={exchange.replyBody}
            base64={exchange.replyBase64}
          />
        </>
      )}
      <Section title="Record">
        <Json value={step} />
      </Section>
    </>
  );
}
