import type { Table } from "../export/csv";
import { formatNumber, formatSigned, plural } from "../text/format";
import { shortenerOf } from "../text/names";
import { Select } from "../ui/controls";
import { Card } from "../ui/layout";
import { groupColor } from "./colors";
import { divergedIn, failedIn, type Group, withoutReruns } from "./groups";
import { betterFirst, type Ranking } from "./ranking";
import { pair } from "./state";
import { type Difference, differenceOf, type Score, type Summary } from "./statistics";

export type ScoredGroup = Group & { best: Summary };

/** With fewer runs than this in a group, a test that finds nothing says little. */
const ENOUGH_RUNS = 3;

/** The user's two groups, or else the best two, preferring those that have repeats. */
export function testedPair(groups: ScoredGroup[]): ScoredGroup[] {
  const chosen = (pair.value ?? []).flatMap((name) => groups.find((group) => group.name === name) ?? []);
  if (chosen.length === 2 && chosen[0] !== chosen[1]) return chosen;
  return groups.toSorted((a, b) => Number(b.best.n > 1) - Number(a.best.n > 1)).slice(0, 2);
}

const scoresOf = (group: Group) =>
  withoutReruns(group).flatMap(({ best, experiment }): Score[] => (best === null ? [] : [[best, experiment.fold]]));

function divergence(group: ScoredGroup, name: string): string {
  const failed = failedIn(group);
  const leftOut = failed ? `, and its mean leaves out the ${failed} with no finite value` : "";
  return `But ${divergedIn(group)} of ${plural(group.best.n + failed, "run")} of ${name} diverged${leftOut}.`;
}

export function verdictOf(
  a: ScoredGroup,
  b: ScoredGroup,
  { goal }: Ranking,
  short: (name: string) => string,
): { result: Difference & { paired: boolean }; title: string; advice: string } {
  const result = differenceOf(scoresOf(a), scoresOf(b));
  const [better, worse] = betterFirst(goal)(result.difference, 0) <= 0 ? [a, b] : [b, a];
  const smaller = scoresOf(a).length <= scoresOf(b).length ? a : b;
  const runs = scoresOf(smaller).length;
  const say = (title: string, advice = "") => ({ result, title, advice });
  if (result.verdict === "real") return say(`${short(better.name)} beats ${short(worse.name)} by more than noise`);
  if (result.verdict === "no_spread") {
    return say("The noise is unknown", "The repeats show no spread at all. Check that their seeds differ.");
  }
  if (runs < ENOUGH_RUNS) {
    return say(
      "Too few runs to tell",
      `${short(smaller.name)} has ${plural(runs, runs < smaller.best.n ? "distinct run" : "run")}. Repeat it with other seeds.`,
    );
  }
  return say("The difference is within noise", "The interval includes zero. More seeds would narrow it.");
}

function resultTable(a: ScoredGroup, b: ScoredGroup, result: Difference & { paired: boolean }, verdict: string): Table {
  const test = "p" in result ? [result.low, result.high, result.p] : [null, null, null];
  return {
    header: ["a", "n_a", "mean_a", "b", "n_b", "mean_b", "difference", "low", "high", "p", "paired", "verdict"],
    rows: [
      [
        a.name,
        a.best.n,
        a.best.mean,
        b.name,
        b.best.n,
        b.best.mean,
        result.difference,
        ...test,
        result.paired,
        verdict,
      ],
    ],
  };
}

/** Each run's best value as a dot, and the group's mean as a stroke, on a scale that both groups share. */
function Strip({ group, low, high }: { group: ScoredGroup; low: number; high: number }) {
  const at = (value: number) => `${high > low ? (100 * (value - low)) / (high - low) : 50}%`;
  const { mean } = group.best;
  return (
    <svg class="strip" aria-hidden="true" style={{ color: groupColor(group) }}>
      <line x1="0" x2="100%" y1="50%" y2="50%" class="baseline" />
      {group.entries.map(({ experiment, best }) =>
        best === null ? null : (
          <circle key={experiment.name} cx={at(best)} cy="50%" r="5">
            <title>{`${experiment.name}: ${formatNumber(best)}`}</title>
          </circle>
        ),
      )}
      <line x1={at(mean)} x2={at(mean)} y1="10%" y2="90%" class="mean" />
    </svg>
  );
}

export function NoiseCard({
  ranking,
  groups,
  tested,
}: {
  ranking: Ranking;
  groups: ScoredGroup[];
  tested: ScoredGroup[];
}) {
  const [a, b] = tested;
  if (!a || !b) return null;
  const short = shortenerOf(groups.map(({ name }) => name));
  const { result, title, advice } = verdictOf(a, b, ranking, short);
  const diverged = tested.filter(divergedIn);
  const reruns = a.best.n + b.best.n - scoresOf(a).length - scoresOf(b).length;
  const [low, high] = [Math.min(a.best.min, b.best.min), Math.max(a.best.max, b.best.max)];
  const choose = (side: number, name: string) => {
    const [own, other] = side === 0 ? [a.name, b.name] : [b.name, a.name];
    const chosen = [name, name === other ? own : other];
    pair.value = side === 0 ? chosen : chosen.reverse();
  };
  return (
    <Card
      title="Is it more than noise?"
      subtitle={`each run's best ${ranking.metric}`}
      download={{ title: "Difference of two groups", table: () => resultTable(a, b, result, title) }}
    >
      <div class="card-text noise">
        <p class={result.verdict === "real" && diverged.length === 0 ? "verdict real" : "verdict"} role="status">
          {title}
        </p>
        {diverged.map((group) => (
          <p key={group.name} class="caution">
            {divergence(group, short(group.name))}
          </p>
        ))}
        {reruns > 0 && (
          <p class="caution">
            {plural(reruns, "run is", "runs are")} equal to another in every point, and so left out of the test.
          </p>
        )}
        {tested.map((group, side) => (
          <div key={side} class="contender">
            <Select
              bare
              label={side === 0 ? "First group" : "Second group"}
              value={group.name}
              onChange={(name) => choose(side, name)}
              options={groups.map(({ name }) => [name, name])}
            />
            <span class="number">
              <b>{formatNumber(group.best.mean)}</b>
              <span class="muted">
                {group.best.std !== null && ` ± ${formatNumber(group.best.std, 2)}`}, n = {group.best.n}
              </span>
            </span>
            <Strip group={group} low={low} high={high} />
          </div>
        ))}
        <div class="strip-scale muted" aria-hidden="true">
          <span>{formatNumber(low)}</span>
          <span>{formatNumber(high)}</span>
        </div>
        <p>
          First minus second: <b>{formatSigned(result.difference, 3)}</b>
          {"p" in result &&
            `, with a 95% interval from ${formatSigned(result.low, 3)} to ${formatSigned(result.high, 3)} (${result.paired ? "paired t-test over the folds" : "Welch's t-test"}, p = ${formatNumber(result.p, 2)})`}
          . {advice}
        </p>
      </div>
    </Card>
  );
}
