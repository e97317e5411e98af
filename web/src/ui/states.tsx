import type { ComponentChildren, JSX } from "preact";
import { messageOf } from "../api/client.ts";
import type { Tone } from "./badge.tsx";
import { Button } from "./button.tsx";
import { visible } from "./format.ts";
import { Icon, type IconName } from "./icon.tsx";

export function Loading({ label = "Loading" }: { label?: string }): JSX.Element {
  return (
    <div class="loading" role="status">
      <Icon name="spinner" />
      {label}…
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function ErrorState({ error, retry }: { error: unknown; retry?: () => void }): JSX.Element {
  return (
    <div class="empty" role="alert">
      <h2>This cannot be shown</h2>
      <p class="text">{visible(messageOf(error))}</p>
      {retry && <Button onClick={retry}>Try again</Button>}
    </div>
  );
}

const icons: Partial<Record<Tone, IconName>> = { bad: "error", warn: "warning", good: "check" };

export function Notice({ tone = "neutral", children }: { tone?: Tone; children: ComponentChildren }): JSX.Element {
  return (
    <div class={`notice tone-${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon name={icons[tone] ?? "info"} />
      <div class="grow">{children}</div>
    </div>
  );
}
