import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Icon, oneLine } from "../ui/index.ts";
import { type Filters, isFiltered, modes, showFilters, statuses } from "./filters.ts";

const typingPauseMs = 250;

interface Props {
  filters: Filters;
  agents: string[];
  busy: boolean;
}

export function Toolbar({ filters, agents, busy }: Props): JSX.Element {
  const [text, setText] = useState(filters.q);
  useEffect(() => setText((typed) => (typed.trim() === filters.q ? typed : filters.q)), [filters.q]);
  useEffect(() => {
    if (text.trim() === filters.q) return;
    const timer = setTimeout(() => showFilters({ ...filters, q: text.trim() }), typingPauseMs);
    return () => clearTimeout(timer);
  }, [text, JSON.stringify(filters)]);

  const choice = (name: keyof Filters, label: string, values: string[]): JSX.Element => (
    <select
      class={`input runs-filter ${filters[name] && "active"}`}
      aria-label={label}
      value={filters[name]}
      onChange={({ currentTarget }) => showFilters({ ...filters, [name]: currentTarget.value })}
    >
      <option value="">Any {name}</option>
      {values.map((value) => (
        <option key={value} value={value}>
          {oneLine(value, 60)}
        </option>
      ))}
    </select>
  );
  return (
    <search class="row">
      <label class="runs-search">
        <Icon name={busy ? "spinner" : "search"} />
        <input
          class="input"
          type="search"
          aria-label="Search runs"
          placeholder="Search prompts, replies, arguments and results"
          maxLength={1000}
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
        />
      </label>
      {choice("status", "Status", statuses)}
      {choice("mode", "Mode", modes)}
      {choice("agent", "Agent", [...new Set([...agents, filters.agent])].filter(Boolean).sort())}
      <label class="row muted" title="A search or a filter lists forks beside the other runs">
        <input
          type="checkbox"
          checked={!filters.flat && !isFiltered(filters)}
          disabled={isFiltered(filters)}
          onChange={() => showFilters({ ...filters, flat: filters.flat ? "" : "1" })}
        />
        Nest forks
      </label>
    </search>
  );
}
