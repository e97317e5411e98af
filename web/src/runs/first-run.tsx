import type { JSX } from "preact";
import { Command } from "../ui/index.ts";

const ways = [
  {
    title: "Record your agent",
    text: "Put this before the command that starts it. It works in any language, with no change to your code.",
    command: "retake record -- python agent.py",
  },
  {
    title: "Try the demo",
    text: "It records a run that goes wrong, and forks it. It needs no key and no network.",
    command: "retake demo",
  },
  {
    title: "Import what you have",
    text: "A transcript, an agent's session, or a run that someone exported.",
    command: "retake import FILE",
  },
];

export function FirstRun(): JSX.Element {
  return (
    <div class="page first-run stack">
      <h1>Record your first run</h1>
      <p class="muted">Type one of these in a terminal. The run shows up here as soon as it starts.</p>
      {ways.map(({ title, text, command }) => (
        <section key={title} class="card">
          <h2>{title}</h2>
          <p class="muted">{text}</p>
          <Command text={command} />
        </section>
      ))}
    </div>
  );
}
