import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Button } from "./button.tsx";

const key = "retake.theme";
const themes = {
  system: { icon: "screen", next: "light" },
  light: { icon: "sun", next: "dark" },
  dark: { icon: "moon", next: "system" },
} as const;

type Theme = keyof typeof themes;

// An export that is shown in a sandboxed frame may not touch the storage.
function storage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

export function ThemeSwitch(): JSX.Element {
  const [theme, setTheme] = useState<Theme>(() => {
    const saved = storage()?.getItem(key);
    return saved === "light" || saved === "dark" ? saved : "system";
  });
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    storage()?.setItem(key, theme);
  }, [theme]);
  const { icon, next } = themes[theme];
  return (
    <Button variant="quiet" icon={icon} title={`Theme: ${theme}. Switch to ${next}`} onClick={() => setTheme(next)} />
  );
}
