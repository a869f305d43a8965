import { isLive } from "../state/data";
import { hparamChoices, setHparamChoice } from "../state/reading";
import { Button, Select } from "../ui/controls";
import { Name } from "../ui/Name";

const MOST_LISTED = 100;

/** The hyperparameters that differ but are taken for no settings, with the means to overrule that either way. */
export function SetAside({ aside, varying }: { aside: [name: string, why: string][]; varying: string[] }) {
  if (aside.length === 0 && !isLive()) return null;
  // Undoing one's own choice leaves nothing to share.
  const overrule = (name: string, counts: "setting" | "ignored") =>
    setHparamChoice(
      name,
      hparamChoices.value.some((one) => one.name === name && one.counts !== counts) ? null : counts,
    );
  return (
    <details class="set-aside">
      <summary>Set aside: {aside.length || "none"}</summary>
      <p class="muted fine-print">What is set aside neither parts repeats nor explains a score.</p>
      <ul>
        {aside.slice(0, MOST_LISTED).map(([name, why]) => (
          <li key={name}>
            <Name name={name} />{" "}
            {isLive() && (
              <Button look="link" label={`Count ${name} as a setting`} onClick={() => overrule(name, "setting")}>
                Count it
              </Button>
            )}
            <small class="muted">{why}</small>
          </li>
        ))}
      </ul>
      {isLive() && varying.length > 0 && (
        <Select
          bare
          label="Set another aside"
          value=""
          onChange={(name) => overrule(name, "ignored")}
          options={[["", "Set another aside…"], ...varying.map((name) => [name, name] as const)]}
        />
      )}
    </details>
  );
}
