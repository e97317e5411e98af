import type { ComponentChildren, JSX } from "preact";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "neutral" | "accent" | "good" | "warn" | "bad" | "info";

interface Look {
  tone?: Tone;
  icon?: IconName;
  title?: string;
}

export function Badge({
  tone = "neutral",
  icon,
  title,
  children,
}: Look & { children: ComponentChildren }): JSX.Element {
  return (
    <span class={`badge tone-${tone}`} title={title}>
      {icon && <Icon name={icon} />}
      {children}
    </span>
  );
}

const statuses: Record<string, Look> = {
  running: { tone: "info", icon: "spinner" },
  completed: { tone: "good", icon: "check" },
  failed: { tone: "bad", icon: "close" },
  cancelled: { icon: "blocked" },
};

export function StatusBadge({ status }: { status: string }): JSX.Element {
  return <Badge {...statuses[status]}>{status}</Badge>;
}

const levels: Record<string, Look & { label: string }> = {
  none: { label: "no effects", title: "Level none: it has no effect" },
  read_only: { label: "read", icon: "eye", title: "Level read_only: it only reads" },
  expensive_read: {
    label: "costly read",
    tone: "info",
    icon: "eye",
    title: "Level expensive_read: it reads, at a cost",
  },
  write: { label: "write", tone: "warn", icon: "pencil", title: "Level write: it changes something" },
  external_irreversible: {
    label: "irreversible",
    tone: "bad",
    icon: "bolt",
    title: "Level external_irreversible: it cannot be undone",
  },
  undeclared: { label: "undeclared", title: "Level undeclared: nobody has said what it does" },
};

export function LevelBadge({ level, tool }: { level: string; tool?: string }): JSX.Element {
  if (tool === "CodeMode" && level === "none") {
    return <Badge title="Each call that the script makes has its own level and policy">script</Badge>;
  }
  const { label = level, ...look } = levels[level] ?? {};
  return <Badge {...look}>{label}</Badge>;
}

const sources: Record<string, Look> = {
  live: { title: "It really ran" },
  history: { icon: "clock", title: "Shared with the parent run; it did not run again" },
  reused: { tone: "info", icon: "reuse", title: "A recorded result was reused; the tool did not run" },
  mocked: { tone: "accent", title: "The result is a mock; the tool did not run" },
  edited: { tone: "accent", icon: "pencil", title: "Changed by the fork's edit" },
  blocked: { tone: "bad", icon: "blocked", title: "Stopped before it ran" },
};

export function SourceBadge({ source }: { source: string }): JSX.Element {
  return <Badge {...sources[source]}>{source}</Badge>;
}
