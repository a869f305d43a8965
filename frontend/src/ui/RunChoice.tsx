import { useState } from "preact/hooks";
import { experimentColor } from "../state/selection";
import { byName, matcher } from "../text/match";
import { Search } from "./controls";
import { SidebarSection } from "./layout";
import { Name } from "./Name";

interface Props {
  title: string;
  choices: { name: string; detail: string }[];
  current: string;
  onChoose(name: string): void;
}

interface ChoiceProps {
  group: string;
  name: string | undefined;
  detail: string;
  color: string;
  checked: boolean;
  onChoose(): void;
}

export function Choice({ group, name, detail, color, checked, onChoose }: ChoiceProps) {
  return (
    <label class="model">
      <input type="radio" name={group} style={{ "--mark": color }} checked={checked} onChange={onChoose} />
      <span>
        <Name name={name ?? ""} />
        <small class="muted">{detail}</small>
      </span>
    </label>
  );
}

/** A side bar's list, of which one is shown. */
export function RunChoice({ title, choices, current, onChoose }: Props) {
  const [filter, setFilter] = useState("");
  const matches = matcher(filter);
  const listed = choices.filter(({ name }) => matches(name)).sort((a, b) => byName(a.name, b.name));
  return (
    <SidebarSection title={title} grow>
      <Search label={`Filter ${title.toLowerCase()}`} value={filter} onChange={setFilter} />
      <div class="run-list" role="radiogroup" aria-label={title}>
        {listed.map(({ name, detail }) => (
          <Choice
            key={name}
            group={title}
            {...{ name, detail }}
            color={experimentColor(name)}
            checked={name === current}
            onChoose={() => onChoose(name)}
          />
        ))}
      </div>
      {listed.length === 0 && <p class="muted">Nothing matches.</p>}
    </SidebarSection>
  );
}
