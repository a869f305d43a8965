import type { MemberRequest } from "../api/backend";
import type { Overview } from "../api/types";
import type { MemberHistory, PredictionsBrief } from "../api/wire/members";
import { isLive, readMemberHistory, readMemberWorth } from "../state/data";
import { formatCount, plural } from "../text/format";
import { Select } from "../ui/controls";
import { Headline, SidebarSection, ViewLayout } from "../ui/layout";
import { RunChoice } from "../ui/RunChoice";
import { MEMBER_RECIPES } from "../ui/recipes";
import { Empty, Note, Recipes } from "../ui/states";
import { BlendCard } from "./BlendCard";
import { CalibrationCard } from "./CalibrationCard";
import { ClassesCard } from "./ClassesCard";
import { DisagreementCard } from "./DisagreementCard";
import { HistoryCard, momentLabel } from "./HistoryCard";
import { MemberChoice } from "./MemberChoice";
import { PruningCard } from "./PruningCard";
import { describeGain, formatScore, METRIC_NAMES, METRIC_TITLES } from "./scores";
import * as state from "./state";
import { Working } from "./Working";
import { WorthCard } from "./WorthCard";

function AtMoment({ request, history }: { request: MemberRequest; history: MemberHistory }) {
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
  const score = worth && `${METRIC_NAMES[worth.metric]} ${formatScore(worth.metric, worth.score)}`;
  return (
    <div class="stack">
      <Headline title={worth ? `${name}: ${plural(worth.members.length, "member")}, ${score}` : name} aside={picker}>
        {worth && `${describeGain(worth)} Scored on ${formatCount(worth.examples)} examples.`}
      </Headline>
      {worth ? (
        <>
          {worth.notes.map((note) => (
            <Note key={note} tone={note.startsWith("Left out") ? "warning" : "info"}>
              {note}
            </Note>
          ))}
          {worth.blend && <BlendCard worth={worth} blend={worth.blend} />}
          <WorthCard worth={worth} request={request} moment={index} />
          {worth.members.length > 1 && (
            <div class="card-pair">
              {worth.pruning && <PruningCard worth={worth} pruning={worth.pruning} />}
              <DisagreementCard worth={worth} />
            </div>
          )}
          {worth.reliability && (
            <div class="card-pair">
              <CalibrationCard worth={worth} />
              <ClassesCard worth={worth} />
            </div>
          )}
          {moments.length > 1 && <HistoryCard worth={worth} history={history} current={index} onChoose={choose} />}
        </>
      ) : (
        <Working name={name} error={error} />
      )}
    </div>
  );
}

function Scores({ request }: { request: MemberRequest }) {
  const { data: history, error } = readMemberHistory(request);
  return history ? <AtMoment request={request} history={history} /> : <Working name={request.name} error={error} />;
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
  // Where one job logged all the members, there is no doubt about who they are.
  const canChoose = isLive() && usual && usual.candidates.length > 1 && (jobs === 0 || jobs === members);
  const request = { name, metric, members: (canChoose && state.chosen.value) || undefined };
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
        </SidebarSection>
      )}
      <RunChoice title="Ensembles" choices={choices} current={name} onChoose={state.chooseEnsemble} />
      {canChoose && <MemberChoice candidates={usual.candidates} noun={jobs === 0 ? "Members" : "Jobs"} />}
    </>
  );
  return (
    <ViewLayout sidebar={sidebar}>
      {usual ? <Scores request={request} /> : <Working name={name} error={error} />}
    </ViewLayout>
  );
}
