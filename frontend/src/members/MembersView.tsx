import { useCallback } from "preact/hooks";
import type { MemberRequest } from "../api/backend";
import type { Overview } from "../api/types";
import type { MemberHistory, MemberWorth, PredictionsBrief, Worth } from "../api/wire/members";
import { isLive, readMemberHistory, readMemberWorth } from "../state/data";
import { formatCount, plural } from "../text/format";
import { shortName } from "../text/names";
import { Select } from "../ui/controls";
import { Headline, SidebarSection, ViewLayout } from "../ui/layout";
import { RunChoice } from "../ui/RunChoice";
import { MEMBER_RECIPES } from "../ui/recipes";
import { Empty, Note, Recipes } from "../ui/states";
import { BlendCard } from "./BlendCard";
import { CalibrationCard } from "./CalibrationCard";
import { ClassesCard } from "./ClassesCard";
import { HardestCard } from "./HardestCard";
import { HistoryCard, momentLabel } from "./HistoryCard";
import { LikenessCard } from "./LikenessCard";
import { MemberChoice } from "./MemberChoice";
import { PruningCard } from "./PruningCard";
import { SetsCard } from "./SetsCard";
import { describeGain, formatScore, METHOD_TITLES, METRIC_NAMES, METRIC_TITLES } from "./scores";
import * as state from "./state";
import { Working } from "./Working";
import { WorthCard } from "./WorthCard";

interface Asked {
  request: MemberRequest;
  areJobs: boolean;
}

/** The blend is what one would submit, so it leads where there is one. */
function titleOf({ blend, members, metric, score }: Worth): string {
  const count = blend ? members.filter((one) => one.in_blend).length : members.length;
  const figure = `${METRIC_NAMES[metric]} ${formatScore(metric, blend ? blend.score : score)}`;
  return `${blend ? "a blend of " : ""}${plural(count, "member")}, ${figure}`;
}

function detailsOf(worth: Worth): string {
  const { blend, metric, members } = worth;
  const examples = `${formatCount(worth.examples)} examples`;
  if (!blend) return `${describeGain(worth)} Scored on ${examples}.`;
  const { best_member, over_best: gain, over_best_interval: gain_interval } = blend;
  const isSaved = members.some(({ file }) => file) && !worth.mixture;
  const own = isSaved ? "" : ` The ensemble as it is has ${formatScore(metric, worth.score)}.`;
  return `${describeGain({ ...worth, best_member, gain, gain_interval })} Cross-fitted on ${examples}.${own}`;
}

/** A job goes by its run, and by its member too where it shares the run. */
const candidateOf = ({ name, run }: MemberWorth, { candidates }: MemberHistory) =>
  [name, `${run}: ${name}`, run].find((one) => candidates.some((candidate) => candidate.name === one)) ?? name;

function AtMoment({ request, history, areJobs }: Asked & { history: MemberHistory }) {
  const { name } = request;
  const { moments, logged } = history;
  const index = moments.find((one) => one.index === state.moment.value)?.index ?? logged - 1;
  const { data: worth, error } = readMemberWorth(request, index);
  const choose = (chosen: number) => {
    state.moment.value = chosen === logged - 1 ? null : chosen;
  };
  const picker = moments.length > 1 && (
    <Select
      bare
      label="Predictions from"
      value={String(index)}
      onChange={(text) => choose(Number(text))}
      options={moments.map((one) => [String(one.index), momentLabel(one, logged)] as const)}
    />
  );
  const tick = useCallback(
    (names: string[]) => {
      const kept = worth?.members.filter((one) => names.includes(one.name)) ?? [];
      if (isLive())
        state.chooseMembers(
          kept.map((one) => candidateOf(one, history)),
          areJobs,
        );
      else state.leftOut.value = worth?.members.filter((one) => !kept.includes(one)).map((one) => one.name) ?? [];
    },
    [worth, history, areJobs],
  );
  return (
    <div class="stack">
      <Headline title={worth ? `${shortName(name)}: ${titleOf(worth)}` : shortName(name)} aside={picker}>
        {worth && detailsOf(worth)}
      </Headline>
      {worth ? (
        <>
          {worth.members
            .filter(({ suspect }) => suspect)
            .map((member) => (
              <Note key={member.name} tone="warning">
                <strong>
                  {member.name} is suspect{member.in_blend ? "" : ", and left out of the blend"}.
                </strong>{" "}
                {member.suspicion}
              </Note>
            ))}
          {worth.notes.map((note) => (
            <Note key={note} tone={note.startsWith("Left out") ? "warning" : "info"}>
              {note}
            </Note>
          ))}
          {worth.blend && <BlendCard worth={worth} blend={worth.blend} request={request} />}
          {worth.sets.length > 0 && <SetsCard worth={worth} />}
          <WorthCard worth={worth} request={request} moment={index} />
          {worth.members.length > 1 && (
            <div class="card-pair">
              {worth.pruning && <PruningCard worth={worth} pruning={worth.pruning} tick={tick} />}
              <LikenessCard worth={worth} />
            </div>
          )}
          {worth.reliability && (
            <div class="card-pair">
              <CalibrationCard worth={worth} />
              <ClassesCard worth={worth} />
            </div>
          )}
          {worth.hardest.length > 0 && <HardestCard worth={worth} request={request} moment={index} />}
          {moments.length > 1 && <HistoryCard worth={worth} history={history} current={index} onChoose={choose} />}
        </>
      ) : (
        <Working name={name} error={error} />
      )}
    </div>
  );
}

function Scores({ request, areJobs }: Asked) {
  const { data: history, error } = readMemberHistory(request);
  return history ? (
    <AtMoment request={request} history={history} areJobs={areJobs} />
  ) : (
    <Working name={request.name} error={error} />
  );
}

const detailOf = ({ members, jobs }: PredictionsBrief) =>
  jobs === 0 ? plural(members, "saved file") : plural(members, "member") + (jobs > 1 ? " from separate jobs" : "");

export function MembersView({ overview: { predictions } }: { overview: Overview }) {
  const current = predictions.find(({ name }) => name === state.ensembleName.value) ?? predictions[0];
  if (!current) {
    return (
      <main>
        <Empty icon="members" title="These logs hold no predictions">
          <p>
            Give what each member predicts on held-out examples, to see which of them earn their place, and how to blend
            them.
          </p>
          <Recipes recipes={MEMBER_RECIPES} />
        </Empty>
      </main>
    );
  }
  const { name, jobs, members } = current;
  const { data: usual, error } = readMemberHistory({ name });
  const metric = usual?.metrics.find((one) => one === state.metric.value && one !== usual.metric);
  const methods = usual?.methods[metric ?? usual.metric] ?? [];
  const method = methods.slice(1).find((one) => isLive() && one === state.method.value);
  const canChoose = isLive() && usual && usual.candidates.length > 1;
  const areJobs = jobs === members;
  const request = { name, metric, method, members: (canChoose && state.chosen.value) || undefined };
  const choices = predictions.map((one) => ({ name: one.name, detail: detailOf(one) }));
  const sidebar = (
    <>
      {usual && (
        <SidebarSection title="Scores">
          <Select
            label="Metric"
            value={metric ?? usual.metric}
            onChange={(chosen) => {
              state.metric.value = chosen;
            }}
            options={usual.metrics.map((one) => [one, METRIC_TITLES[one]] as const)}
          />
          {isLive() && usual.candidates.length > 1 && (
            <Select
              label="Blend by"
              value={method ?? methods[0] ?? ""}
              onChange={(chosen) => {
                state.method.value = chosen;
              }}
              options={methods.map((one) => [one, METHOD_TITLES[one]] as const)}
            />
          )}
        </SidebarSection>
      )}
      <RunChoice title="Ensembles" choices={choices} current={name} onChoose={state.chooseEnsemble} />
      {canChoose && <MemberChoice candidates={usual.candidates} areJobs={areJobs} />}
    </>
  );
  return (
    <ViewLayout sidebar={sidebar}>
      {usual ? <Scores request={request} areJobs={areJobs} /> : <Working name={name} error={error} />}
    </ViewLayout>
  );
}
