import { useState } from "preact/hooks";
import { groupBy, own, unique } from "../collections";
import { formatNumber, plural } from "../text/format";
import { Button, IconButton } from "../ui/controls";
import { bySetting, formatSetting, type Hparams, settingText } from "./hparams";
import * as state from "./state";
import { type Condition, conditionText, parseCondition } from "./where";

const MOST_VALUES_SUGGESTED = 12;

/** Takes what `--where` does, and suggests the values that were logged. */
export function ConditionField({ names, tables }: { names: string[]; tables: Hparams[] }) {
  const [text, setText] = useState("");
  const [fault, setFault] = useState<string | null>(null);
  const add = (typed: string) => {
    const condition = parseCondition(typed);
    if (!condition) return setFault("Write NAME=VALUE, or compare a number with <, <=, > or >=.");
    if (tables.every((table) => own(table, condition.name) === undefined))
      return setFault(`No run logged “${condition.name}”.`);
    state.where.value = unique([...state.where.value, conditionText(condition)]);
    setText("");
    setFault(null);
  };
  const valuesOf = (name: string) => unique(tables.map((table) => own(table, name))).filter((v) => v !== undefined);
  const named = names.find((name) => text.startsWith(`${name}=`));
  const suggestions = named
    ? valuesOf(named)
        .sort(bySetting)
        .slice(0, MOST_VALUES_SUGGESTED)
        .map((value) => `${named}=${settingText(value)}`)
    : names.map((name) => `${name}=`);
  return (
    <div class="field">
      <input
        type="text"
        list="conditions"
        aria-label="Only runs where"
        aria-invalid={fault !== null}
        placeholder={`${names[0]}=${settingText(valuesOf(names[0] ?? "")[0])}`}
        spellcheck={false}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && add(event.currentTarget.value)}
      />
      <datalist id="conditions">
        {suggestions.map((suggestion) => (
          <option key={suggestion} value={suggestion} />
        ))}
      </datalist>
      <small class={fault ? "caution" : "muted"}>{fault ?? "Enter adds a filter. Also !=, <, <=, > and >=."}</small>
    </div>
  );
}

function inWords(conditions: Condition[]): string {
  const signs: Record<string, string> = { "<=": "≤", ">=": "≥", "!=": "≠" };
  const value = (one: Condition) => (/^[<>]/.test(one.sign) ? formatSetting(Number(one.value)) : one.value);
  const equal = conditions.filter(({ sign }) => sign === "=").map(value);
  const others = conditions
    .filter(({ sign }) => sign !== "=")
    .map((one) => `${signs[one.sign] ?? one.sign} ${value(one)}`);
  return [...(equal.length ? [`= ${equal.join(" or ")}`] : []), ...others].join(" and ");
}

function Chip({ name, text, onRemove }: { name: string; text: string; onRemove(): void }) {
  return (
    <span class="condition">
      {name} {text}
      <IconButton icon="close" label={`Remove the filter on ${name}`} onClick={onRemove} />
    </span>
  );
}

/** The filters in force, whether typed or brushed. */
export function ActiveConditions({
  shown,
  total,
  onShowCurves,
}: {
  shown: number;
  total: number;
  onShowCurves(): void;
}) {
  const [conditions, range] = [state.conditions.value, state.scoreRange.value];
  if (conditions.length === 0 && !range) return null;
  return (
    <div class="card-text conditions">
      {[...groupBy(conditions, ({ name }) => name)].map(([name, list]) => (
        <Chip key={name} name={name} text={inWords(list)} onRemove={() => state.setConditions(name, [])} />
      ))}
      {range && (
        <Chip
          name="best"
          text={`from ${formatNumber(range[0])} to ${formatNumber(range[1])}`}
          onRemove={() => {
            state.scoreRange.value = null;
          }}
        />
      )}
      <span class="muted" role="status">
        {shown} of {plural(total, "run")}
      </span>
      {shown > 0 && (
        <Button look="link" onClick={onShowCurves}>
          Show their curves
        </Button>
      )}
    </div>
  );
}
