import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { isObject } from "../api/json.ts";

// Never SVG, and never an address: only these formats, from the recorded bytes.
const header = /^data:image\/(png|jpeg|gif|webp);base64,/;

/** The images in a block of any protocol, as data: URLs. */
export function imagesIn(value: unknown, depth = 0): string[] {
  if (typeof value === "string") return header.test(value) ? [value] : [];
  if (depth > 8) return [];
  if (Array.isArray(value)) return value.flatMap((item) => imagesIn(item, depth + 1));
  if (!isObject(value)) return [];
  if (value.type === "image_generation_call" && typeof value.result === "string") {
    return imagesIn(`data:image/${value.output_format ?? "png"};base64,${value.result}`);
  }
  const type = value.media_type ?? value.mimeType ?? value.mime_type;
  if (typeof type === "string" && typeof value.data === "string") return imagesIn(`data:${type};base64,${value.data}`);
  return imagesIn(Object.values(value), depth);
}

function Picture({ url }: { url: string }): JSX.Element {
  const [whole, setWhole] = useState(false);
  return (
    <button
      type="button"
      class="picture"
      aria-pressed={whole}
      title={whole ? "Shrink" : "Enlarge"}
      onClick={() => setWhole(!whole)}
    >
      <img src={url} alt="From the recording" />
    </button>
  );
}

export function Images({ within }: { within: unknown }): JSX.Element | null {
  const urls = useMemo(() => imagesIn(within), [within]);
  if (urls.length === 0) return null;
  return (
    <div class="row">
      {urls.map((url, at) => (
        <Picture key={at} url={url} />
      ))}
    </div>
  );
}
