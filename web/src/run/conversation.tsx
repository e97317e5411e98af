import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Context, Exchange } from "../api/types.ts";
import { Badge, Json, Notice, oneLine, plural, visible } from "../ui/index.ts";
import { nameResults } from "./describe.ts";
import { Disclosure, Messages, MessageView, Section } from "./message.tsx";

const [messagesAtFirst, messagesPerClick] = [40, 200];
const leadIn = 120;

/** Everything that the model was given, and what it answered. */
export function Conversation({ exchange, context }: { exchange: Exchange; context: Context }): JSX.Element {
  const [shown, setShown] = useState(messagesAtFirst);
  const list = useRef<HTMLDivElement>(null);
  // Whoever steps through a run wants to see what each request adds.
  useLayoutEffect(() => {
    const added = list.current?.querySelector<HTMLElement>('[data-change="added"]');
    added?.closest(".inspector-body")?.scrollTo({ top: added.offsetTop - leadIn });
  }, []);
  const { system, tools } = context;
  const messages = useMemo(() => nameResults(context.messages), [context]);
  // The opening and the latest messages matter most.
  const [gapStart, gapEnd] = [2, Math.max(2, messages.length - shown)];
  const changes = new Map(
    exchange.changes?.changes.filter(({ kind }) => kind !== "dropped").map(({ message, kind }) => [message, kind]),
  );
  const range = (from: number, to?: number): JSX.Element[] =>
    messages
      .slice(from, to)
      .map((message, at) => (
        <MessageView key={from + at} message={message} number={from + at + 1} change={changes.get(from + at + 1)} />
      ));
  return (
    <>
      {context.missing && (
        <Notice tone="warn">
          The provider kept earlier history that the recording lacks: {visible(context.missing)}
        </Notice>
      )}
      <Section title="What the model saw" note={`at step ${exchange.step}`}>
        <div>
          <Disclosure summary={`Settings of ${oneLine(context.model) || "the model"}`}>
            <Json value={context.settings} />
          </Disclosure>
          {tools.length > 0 && (
            <Disclosure summary={`${plural(tools.length, "tool")} on offer`}>
              {tools.map(({ name, definition, hosted }, at) => (
                <Disclosure
                  key={at}
                  summary={
                    <>
                      <code>{oneLine(name)}</code>
                      {hosted && <Badge>run by the provider</Badge>}
                    </>
                  }
                >
                  <Json value={definition} />
                </Disclosure>
              ))}
            </Disclosure>
          )}
        </div>
        <div ref={list} class="messages">
          {system && <MessageView message={{ role: "system", parts: [{ kind: "text", text: system }] }} />}
          {range(0, gapStart)}
          {gapEnd > gapStart && (
            <button type="button" class="fold messages-gap" onClick={() => setShown(shown + messagesPerClick)}>
              Show earlier messages ({gapEnd - gapStart} hidden)
            </button>
          )}
          {range(gapEnd)}
        </div>
      </Section>
      {exchange.reply && (
        <Section title="Reply">
          <Messages messages={exchange.reply} />
        </Section>
      )}
    </>
  );
}
