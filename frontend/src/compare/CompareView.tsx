import { useMemo } from "preact/hooks";
import type { Metric, Overview, Standings } from "../api/types";
import { readStandings } from "../state/data";
import { navigate } from "../state/link";
import { formatCount, formatNumber, plural } from "../text/format";
import { runMatcher, shortenerOf } from "../text/names";
import { Button } from "../ui/controls";
import { useLatest, usePainted } from "../ui/hooks";
import { Headline, ViewLayout } from "../ui/layout";
import { Name } from "../ui/Name";
import { CURVE_RECIPES } from "../ui/recipes";
import { Empty, Failure, Note, Pending, Recipes } from "../ui/states";
import { CompareSettings } from "./CompareSettings";
import { Conclusion } from "./Conclusion";
import { shownHparams, usualExtras } from "./columns";
import { DifferencesCard } from "./differences/DifferencesCard";
import { GroupsCard } from "./GroupsCard";
import { type Group, groupEntries, groupNamer } from "./groups";
import { Leaderboard } from "./Leaderboard";
import { NoiseCard, type ScoredGroup, testedPair } from "./NoiseCard";
import { type Entry, type Ranking, rankingOf, wholeExperiments } from "./ranking";
import { SizeCard } from "./SizeCard";
import * as state from "./state";
import { SweepCards } from "./sweep/SweepCards";
import { satisfies } from "./where";

function whereBest({ basis, best_epoch: epoch, logged_epoch: logged, best_step: step, experiment }: Entry): string {
  if (basis === "final") return "A final result";
  if (basis === "window") return `The mean of the window up to step ${formatCount(step)}`;
  return epoch !== null && experiment.axis === "epoch"
    ? `At epoch ${formatCount(epoch)}${logged === null ? "" : ` (logged as ${formatCount(logged)})`}`
    : `At step ${formatCount(step)}`;
}

function Answer({ ranking, caution }: { ranking: Ranking; caution: string | null }) {
  const { entries, metric, split, goal, goal_is_guess: isGuess, why } = ranking;
  const ranked = entries.filter(({ best }) => best !== null);
  const [leader] = ranked;
  if (entries.length === 0) return <Headline title="No run matches the filters">Remove one to see more.</Headline>;
  if (!leader) return <Headline title={`No run has a best ${metric} to rank`}>The leaderboard says why.</Headline>;
  const tied = ranked.filter(({ best }) => best === leader.best).length - 1;
  const standing = ranked.length === 1 ? "reached" : tied ? `ties with ${plural(tied, "other")} at` : "leads with";
  return (
    <Headline
      title={
        <>
          <Name name={leader.experiment.name} /> {standing} a {split} {metric} of {formatNumber(leader.best)}
        </>
      }
    >
      {whereBest(leader)}. {ranked.length === entries.length ? "" : `${ranked.length} of `}
      {plural(entries.length, "run")} ranked; {goal === "min" ? "lower" : "higher"} is better
      {isGuess ? <b class="caution">, which is a guess: the name does not say</b> : null}.
      {why && ` This metric ranks because ${why}.`}
      {caution && <b class="caution"> {caution}</b>}
    </Headline>
  );
}

/** The best run of each of the two groups being tested; or else simply the first two. */
function firstPicks(tested: Group[], entries: Entry[]): string[] {
  const picks = tested.length === 2 ? tested.flatMap((group) => group.entries.slice(0, 1)) : entries.slice(0, 2);
  return picks.map(({ experiment }) => experiment.name);
}

function Comparison(props: { overview: Overview; standings: Standings; extraMetrics: Metric[]; hparams: string[] }) {
  const { overview, standings, extraMetrics, hparams } = props;
  const [conditions, range] = [state.conditions.value, state.scoreRange.value];
  const [{ goal }, folded] = [standings, state.folded.value];
  const [filter, rule, pattern] = [state.filter.value, state.groupBy.value, state.pattern.value];
  const everyone = useMemo(() => rankingOf(overview, standings), [overview, standings]);
  const ranking = useMemo(() => {
    const [matches, groupOf] = [runMatcher(filter), groupNamer(rule, pattern)];
    const short = shortenerOf(folded && filter ? everyone.entries.map(({ experiment }) => groupOf(experiment)) : []);
    const isKept = ({ experiment, best }: Entry) =>
      (matches(experiment.name) || (folded && matches(short(groupOf(experiment))))) &&
      satisfies(experiment.hparams, conditions) &&
      (!range || (best !== null && range[0] <= best && best <= range[1]));
    return { ...everyone, entries: everyone.entries.filter(isKept) };
  }, [everyone, filter, conditions, range, folded, rule, pattern]);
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
      <Answer ranking={ranking} caution={standings.caution} />
      <div class="compare-grid">
        <Conclusion everyone={everyone} shown={ranking} />
        <Leaderboard
          ranking={ranking}
          groups={groups}
          extraMetrics={extraMetrics}
          hparams={hparams}
          total={everyone.entries.length}
          picked={chosen.map(({ experiment }) => experiment.name)}
        />
        {painted && <SweepCards everyone={everyone} shown={ranking} />}
        {painted ? (
          <div class="compare-charts">
            {ranking.entries.some(({ basis }) => basis && basis !== "final") && scored.length > 0 && (
              <GroupsCard ranking={ranking} groups={scored} tested={tested} />
            )}
            <NoiseCard ranking={ranking} groups={scored} tested={tested} />
            {ranking.entries.length > 0 && <SizeCard ranking={ranking} metrics={overview.metrics} />}
          </div>
        ) : (
          <Pending height={340} />
        )}
        {painted && everyone.entries.length > 1 && <DifferencesCard entries={everyone.entries} chosen={chosen} />}
      </div>
    </>
  );
}

function Ranked({ overview, metrics, metric }: { overview: Overview; metrics: Metric[]; metric: Metric }) {
  const others = metrics.filter((other) => other !== metric);
  const chosen = state.extraMetrics.value;
  const extras = chosen
    ? others.filter(({ name }) => chosen.includes(name))
    : usualExtras(others, wholeExperiments(overview));
  const also = extras.map(({ name }) => name);
  const on = metric.splits.find((split) => split === state.split.value);
  const { data, error } = readStandings({ metric: metric.name, on, goal: state.goal.value, also });
  const latest = useLatest(data);
  const standings = latest?.metric === metric.name ? latest : undefined;
  const hparams = latest ? shownHparams(latest, state.hparamColumns.value) : [];
  return (
    <ViewLayout sidebar={<CompareSettings {...{ overview, metrics, metric, also, hparams }} standings={latest} />}>
      {state.split.value && !on && !overview.loading && (
        <Note tone="warning">
          This link ranks by the {state.split.value} {metric.name}, which these logs lack.
        </Note>
      )}
      {standings && <Failure error={error} />}
      {standings ? (
        <Comparison {...{ overview, standings, hparams }} extraMetrics={[metric, ...extras]} />
      ) : (
        <Pending error={error} height={420} />
      )}
    </ViewLayout>
  );
}

export function CompareView({ overview }: { overview: Overview }) {
  const metrics = useMemo(() => {
    const logged = new Set(wholeExperiments(overview).flatMap((experiment) => experiment.metrics));
    return overview.metrics.filter(({ name }) => logged.has(name));
  }, [overview]);
  // The server lists first the one that `tb-ensemble compare` ranks by.
  const [usual] = metrics;
  const wanted = state.metric.value;
  const metric = wanted === null ? usual : metrics.find(({ name }) => name === wanted);
  if (metric) return <Ranked {...{ overview, metrics, metric }} />;
  return (
    <main>
      {usual ? (
        <Empty icon="compare" title={`No run ${overview.loading ? "read so far " : ""}has the metric “${wanted}”`}>
          <p>This link ranks by it. It may be meant for other logs.</p>
          <Button look="outlined" onClick={() => navigate(() => state.chooseMetric(null))}>
            Rank by {usual.name}
          </Button>
        </Empty>
      ) : (
        <Empty icon="compare" title="These logs hold no scalars to compare">
          <p>Log a loss in each run, and they are ranked here.</p>
          <Recipes recipes={CURVE_RECIPES} />
        </Empty>
      )}
    </main>
  );
}
