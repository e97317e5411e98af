import type { ComponentChildren, ComponentProps, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Icon, type IconName } from "./icon.tsx";

interface Look {
  variant?: "primary" | "danger" | "quiet";
  small?: boolean;
  icon?: IconName;
  class?: string;
  /** Also names a button that has only an icon. */
  title?: string;
  children?: ComponentChildren;
}

function attributes({ variant, small, icon, children, title, class: extra }: Look): Look & { "aria-label"?: string } {
  return {
    class: ["button", variant, small && "small", !children && "icon-only", extra].filter(Boolean).join(" "),
    title,
    "aria-label": children ? undefined : title,
    children: [icon && <Icon key="icon" name={icon} />, children],
  };
}

export function Button(props: Look & Omit<ComponentProps<"button">, keyof Look>): JSX.Element {
  const { variant, small, icon, children, title, class: extra, ...rest } = props;
  return <button type="button" {...attributes({ variant, small, icon, children, title, class: extra })} {...rest} />;
}

export function LinkButton(props: Look & { href: string }): JSX.Element {
  return <a href={props.href} {...attributes(props)} />;
}

interface CopyProps extends Pick<Look, "icon" | "title" | "children"> {
  text: string;
}

export function CopyButton({ text, icon = "copy", title = "Copy", children }: CopyProps): JSX.Element {
  const [outcome, setOutcome] = useState<"check" | "error">();
  useEffect(() => {
    const timer = outcome && setTimeout(() => setOutcome(undefined), 1500);
    return () => clearTimeout(timer);
  }, [outcome]);
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome("check");
    } catch {
      setOutcome("error");
    }
  }
  const said = { check: "Copied", error: "The browser refused; select the text to copy it" };
  return (
    <Button
      class="copy"
      variant="quiet"
      small
      icon={outcome ?? icon}
      title={outcome ? said[outcome] : title}
      onClick={copy}
    >
      {children}
    </Button>
  );
}

export function saveFile(name: string, content: Blob): void {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(content) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
