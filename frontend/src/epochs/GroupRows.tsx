import { groupBy, present } from "../collections";
import { formatNumber, plural } from "../text/format";
import { Button } from "../ui/controls";
import { Name } from "../ui/Name";
import { highlighting, Swatch } from "../ui/Swatch";
import { groupColor, toggleGroup } from "./groupMarks";
import { type ChartContext, findingsOf } from "./overlays";
import { centreOf, type Group, repeatsAmong, SPREADS } from "./repeats";
import { drawingOf, openedGroups } from "./state";

function GroupRow({ group, context }: { group: Group; context: ChartContext }) {
  const { name, members, average } = group;
  const findings = members.map((member) => findingsOf(context, member));
  const bests = findings.map((one) => one?.best).filter(present);
  const values = bests.map(({ value }) => value).filter(present);
  const split = bests.every((best) => best.split === bests[0]?.split) ? bests[0]?.split : undefined;
  const finals = members.flatMap((member) => context.runs.get(member)?.finals ?? []);
  const sharedFinals = [...groupBy(finals, ({ tag }) => tag)]
    .map(([tag, own]) => ({ tag, split: own[0]?.split, scores: own.map(({ value }) => value).filter(present) }))
    .filter(({ scores }) => scores.length === members.length);
  const overfit = findings.filter((one) => one?.overfit_from).length;
  const broken = members.filter((member) => context.runs.get(member)?.first_nonfinite).length;
  const diverged = [...context.experiments.values()].filter((one) => one.group === name && one.status === "diverged");
  return (
    <li {...highlighting(name)}>
      <span class="finding-name">
        <Swatch color={groupColor(group)} />
        <Name name={name} />
      </span>
      <span class="remarks">
        <span>
          {average} of{" "}
          <Button
            look="link"
            label={`Show each of the ${members.length} runs of ${name}`}
            onClick={() => toggleGroup(name)}
          >
            {plural(members.length, "run")}
          </Button>
          {average === "median" ? ", " : " "}
          {SPREADS[average]}
        </span>
        {split && values.length === members.length && (
          <span title="Each run's own best, wherever that was">
            {average} best {split === "validation" ? "" : `${split} `}
            <b>{formatNumber(centreOf(values, average).value)}</b>
          </span>
        )}
        {sharedFinals.map((final) => (
          <span key={final.tag} title={final.tag}>
            {average} final {final.split} <b>{formatNumber(centreOf(final.scores, average).value)}</b>
          </span>
        ))}
        {overfit > 0 && <span class="caution">{plural(overfit, "overfits", "overfit")}</span>}
        {broken > 0 && <span class="caution">{broken} with NaN or infinity</span>}
        {diverged.length > 0 && <span class="caution">without {diverged.length} that diverged</span>}
      </span>
    </li>
  );
}

/** The legend's rows for groups: those that are averaged, and a way back for those that were opened. */
export function GroupRows({ context, limit }: { context: ChartContext; limit: number }) {
  const selected = [...context.experiments.values()];
  const drawn = new Set(context.plotted.map(({ curve }) => curve.experiment));
  const opened = (drawingOf(selected) === "each" ? [] : repeatsAmong(selected)).filter(
    ([name, members]) => openedGroups.value.includes(name) && members.some((member) => drawn.has(member)),
  );
  return (
    <>
      {context.groups.slice(0, limit).map((group) => (
        <GroupRow key={group.name} group={group} context={context} />
      ))}
      {opened.map(([name, members]) => (
        <li key={name}>
          <span class="finding-name muted">
            <Name name={name} />
          </span>
          <span class="remarks">
            <Button look="link" onClick={() => toggleGroup(name)}>
              Average its {members.length} runs
            </Button>
          </span>
        </li>
      ))}
    </>
  );
}
