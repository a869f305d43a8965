import { useMemo } from "preact/hooks";
import type { Curves, Goal, Overview } from "../api/types";
import { readCurves } from "../state/data";
import { formatNumber, plural } from "../text/format";
import { matcher } from "../text/match";
import { usePainted } from "../ui/hooks";
import { Headline, ViewLayout } from "../ui/layout";
import { CURVE_RECIPES } from "../ui/recipes";
import { Empty, Failure, Pending, Recipes } from "../ui/states";
import { CompareSettings } from "./CompareSettings";
import { DifferencesCard } from "./differences/DifferencesCard";
import { GroupsCard } from "./GroupsCard";
import { type Group, groupEntries, groupNamer } from "./groups";
import { Leaderboard } from "./Leaderboard";
import { NoiseCard, type ScoredGroup, testedPair } from "./NoiseCard";
import { type Entry, type Ranking, rank, wholeExperiments } from "./ranking";
import { SizeCard } from "./SizeCard";
import * as state from "./state";

function Answer({ ranking: { entries, metric, split, goal } }: { ranking: Ranking }) {
  const ranked = entries.filter(({ best }) => best !== null);
  const [leader] = ranked;
  if (!leader) return <Headline title={`No run has a best ${metric} to rank`}>The leaderboard says why.</Headline>;
  const tied = ranked.filter(({ best }) => best === leader.best).length - 1;
  const standing = ranked.length === 1 ? "reached" : tied ? `ties with ${plural(tied, "other")} at` : "leads with";
  return (
    <Headline title={`${leader.experiment.name} ${standing} a ${split} ${metric} of ${formatNumber(leader.best)}`}>
      At epoch {leader.bestEpoch}. {ranked.length === entries.length ? "" : `${ranked.length} of `}
      {plural(entries.length, "run")} ranked; {goal === "min" ? "lower" : "higher"} is better.
    </Headline>
  );
}

/** The best run of each of the two groups being tested; or else simply the first two. */
function firstPicks(tested: Group[], entries: Entry[]): string[] {
  const picks = tested.length === 2 ? tested.flatMap((group) => group.entries.slice(0, 1)) : entries.slice(0, 2);
  return picks.map(({ experiment }) => experiment.name);
}

function Comparison(props: { overview: Overview; curves: Curves; goal: Goal; extraMetrics: string[] }) {
  const { overview, curves, goal, extraMetrics } = props;
  const [filter, rule, pattern] = [state.filter.value, state.groupBy.value, state.pattern.value];
  const everyone = useMemo(() => rank(overview, curves, goal), [overview, curves, goal]);
  const ranking = useMemo(() => {
    const matches = matcher(filter);
    return { ...everyone, entries: everyone.entries.filter(({ experiment }) => matches(experiment.name)) };
  }, [everyone, filter]);
  const groups = useMemo(
    () => groupEntries(ranking.entries, groupNamer(rule, pattern), goal),
    [ranking, rule, pattern],
  );
  const scored = useMemo(() => groups.filter((group): group is ScoredGroup => group.best !== null), [groups]);
  const tested = testedPair(scored);
  const painted = usePainted();
  const chosen = (state.picked.value ?? firstPicks(tested, ranking.entries)).flatMap(
    (name) => everyone.entries.find(({ experiment }) => experiment.name === name) ?? [],
  );
  return (
    <>
      <Answer ranking={ranking} />
      <div class="compare-grid">
        <Leaderboard
          ranking={ranking}
          groups={groups}
          extraMetrics={extraMetrics}
          picked={chosen.map(({ experiment }) => experiment.name)}
        />
        {painted ? (
          <div class="compare-charts">
            {scored.length > 0 && <GroupsCard ranking={ranking} groups={scored} tested={tested} />}
            <NoiseCard ranking={ranking} groups={scored} tested={tested} />
            {ranking.entries.length > 0 && <SizeCard ranking={ranking} />}
          </div>
        ) : (
          <Pending height={340} />
        )}
        {painted && everyone.entries.length > 1 && <DifferencesCard entries={everyone.entries} chosen={chosen} />}
      </div>
    </>
  );
}

export function CompareView({ overview }: { overview: Overview }) {
  const logged = new Set(wholeExperiments(overview).flatMap(({ metrics }) => metrics));
  const metrics = overview.metrics.filter(({ name }) => logged.has(name));
  const metric = metrics.find(({ name }) => name === state.metric.value) ?? metrics[0];
  if (!metric) {
    return (
      <main>
        <Empty icon="compare" title="These logs hold no scalars to compare">
          <p>Log a loss in each run, and they are ranked here.</p>
          <Recipes recipes={CURVE_RECIPES} />
        </Empty>
      </main>
    );
  }
  const goal = state.goal.value ?? metric.goal ?? "min";
  const others = metrics.filter((other) => other !== metric);
  const chosen = state.extraMetrics.value;
  const extras = chosen
    ? others.filter(({ name }) => chosen.includes(name))
    : others.filter((other) => other.goal).slice(0, 1);
  const extraMetrics = extras.map(({ name }) => name);
  const { data: curves, error } = readCurves(metric.name);
  return (
    <ViewLayout sidebar={<CompareSettings {...{ overview, metrics, goal, extraMetrics }} metric={metric.name} />}>
      {curves && <Failure error={error} />}
      {curves ? <Comparison {...{ overview, curves, goal, extraMetrics }} /> : <Pending error={error} height={420} />}
    </ViewLayout>
  );
}
