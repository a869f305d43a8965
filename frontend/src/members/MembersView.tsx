import type { Overview } from "../api/types";
import type { MemberHistory } from "../api/wire/members";
import { readMemberHistory, readMemberWorth } from "../state/data";
import { formatCount, plural } from "../text/format";
import { Select } from "../ui/controls";
import { Headline, ViewLayout } from "../ui/layout";
import { RunChoice } from "../ui/RunChoice";
import { MEMBER_RECIPES } from "../ui/recipes";
import { Empty, Note, Pending, Recipes } from "../ui/states";
import { DisagreementCard } from "./DisagreementCard";
import { HistoryCard, momentLabel } from "./HistoryCard";
import { PruningCard } from "./PruningCard";
import { describeGain, formatScore, METRIC_NAMES } from "./scores";
import * as state from "./state";
import { WorthCard } from "./WorthCard";

function AtMoment({ name, history }: { name: string; history: MemberHistory }) {
  const { moments, logged } = history;
  const index = moments.find((one) => one.index === state.moment.value)?.index ?? logged - 1;
  const { data: worth, error } = readMemberWorth(name, index);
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
            <Note key={note}>{note}</Note>
          ))}
          <WorthCard worth={worth} moment={index} />
          {worth.members.length > 1 && (
            <div class="card-pair">
              {worth.pruning && <PruningCard worth={worth} pruning={worth.pruning} />}
              <DisagreementCard worth={worth} />
            </div>
          )}
          {moments.length > 1 && <HistoryCard worth={worth} history={history} current={index} onChoose={choose} />}
        </>
      ) : (
        <Pending error={error} height={320} />
      )}
    </div>
  );
}

export function MembersView({ overview: { predictions } }: { overview: Overview }) {
  const current = predictions.find(({ name }) => name === state.ensembleName.value) ?? predictions[0];
  if (!current) {
    return (
      <main>
        <Empty icon="members" title="These logs hold no predictions">
          <p>Log what each member predicts on held-out examples, to see which of them earn their place.</p>
          <Recipes recipes={MEMBER_RECIPES} />
        </Empty>
      </main>
    );
  }
  const { data: history, error } = readMemberHistory(current.name);
  const choices = predictions.map(({ name, members, jobs }) => ({
    name,
    detail: plural(members, "member") + (jobs > 1 ? " from separate jobs" : ""),
  }));
  return (
    <ViewLayout
      sidebar={<RunChoice title="Ensembles" choices={choices} current={current.name} onChoose={state.chooseEnsemble} />}
    >
      {history ? <AtMoment name={current.name} history={history} /> : <Pending error={error} height={320} />}
    </ViewLayout>
  );
}
