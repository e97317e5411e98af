const disguises = /[^\P{Cc}\n\t]|[\p{Bidi_Control}\u200b\u2028\u2029\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu;

/** Spells out the characters that could hide or reorder text. Pass all recorded text through it. */
export function visible(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(disguises, (character) => {
    const code = character.codePointAt(0) ?? 0;
    return code === 0x1b ? "‹ESC›" : `‹U+${code.toString(16).toUpperCase().padStart(4, "0")}›`;
  });
}

/** Names each kind of character that visible would spell out. */
export function hiddenIn(text: string): string[] {
  return [...new Set(text.replaceAll("\r\n", "\n").match(disguises))].map(visible);
}

/** The start of a recorded text, on one line and safe to show. */
export function oneLine(text: string, limit = 200): string {
  const start = text.trimStart();
  return visible(start.slice(0, limit).toWellFormed().replace(/\s+/g, " ")) + (start.length > limit ? "…" : "");
}

export const formatCount = (count: number): string => count.toLocaleString("en-US");

export const plural = (count: number, noun: string): string => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });

export const formatCompact = (count: number): string => compact.format(count).replace("K", "k");

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function formatDuration(ms: number): string {
  if (ms < 1) return "<1 ms";
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  return minutes < 60 ? `${minutes}m ${Math.floor(ms / 1000) % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function formatTime(time: string): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function formatAgo(time: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** A program's words, quoted so that a shell would read each back as it is. */
export function formatCommand(words: string[]): string {
  return words
    .map((word) => (/^[\p{L}\p{N}_=./:,@%+-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}
