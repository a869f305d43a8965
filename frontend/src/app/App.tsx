import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useState } from "preact/hooks";
import type { Overview } from "../api/types";
import { connectionError, isLive, loading, readOverview, retry } from "../state/data";
import { arrival } from "../state/link";
import { view } from "../state/navigation";
import { lacksOwnSettings, restoreOwnSettings } from "../state/reading";
import { followRuns, linkShownRuns, selectionKey } from "../state/selection";
import { learnRunNames } from "../text/names";
import { Button } from "../ui/controls";
import { ALL_RECIPES } from "../ui/recipes";
import { Empty, Failure, Note, Recipes } from "../ui/states";
import { Problems, TopBar } from "./TopBar";
import { VIEWS, type View } from "./views";

function CrashGuard({ children }: { children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary((thrown) => console.error(thrown));
  if (!error) return <>{children}</>;
  return (
    <main>
      <Empty icon="warning" title="This view could not be drawn">
        <p>{String(error)}</p>
        <Button look="outlined" onClick={reset}>
          Try again
        </Button>
      </Empty>
    </main>
  );
}

function NothingYet({ overview, error }: { overview?: Overview; error?: string }) {
  if (error && !overview) {
    return (
      <Empty icon="warning" title="The logs could not be loaded">
        <p role="alert">{error}</p>
        <Button look="outlined" onClick={retry}>
          Try again
        </Button>
      </Empty>
    );
  }
  if (!overview || overview.loading) {
    return (
      <Empty icon="epochs" title="Reading the logs…">
        <p>Each run appears as soon as it is read.</p>
      </Empty>
    );
  }
  return (
    <Empty icon="architecture" title="No runs to show yet">
      <p>
        <code>{overview.logdir}</code> holds no scalars and no model.{" "}
        {isLive() && "Log them in any of these ways, and they appear here on their own."}
      </p>
      <Recipes recipes={ALL_RECIPES} />
    </Empty>
  );
}

function OtherSettings() {
  if (!lacksOwnSettings()) return null;
  return (
    <div class="banner">
      <Note>
        This link does not read the logs as you set them to be read earlier.{" "}
        <Button look="link" onClick={restoreOwnSettings}>
          Use mine
        </Button>
      </Note>
    </div>
  );
}

export function App() {
  const { data: overview, error: overviewError } = readOverview();
  const [problemsOpen, setProblemsOpen] = useState(false);
  const error = connectionError.value ?? overviewError;
  const first = overview && VIEWS.find((entry) => entry.hasContent(overview));
  const current: View = VIEWS.find(({ id }) => id === view.value) ?? first ?? VIEWS[0];
  const problems = overview?.problems ?? [];
  if (overview) {
    followRuns(overview);
    learnRunNames(overview);
  }
  useEffect(() => overview && linkShownRuns(overview), [overview, selectionKey.value, arrival.value]);
  // With the view in it, a copied address is never plain, and so shows none of its reader's own settings.
  const opened = view.value === null && !overview?.loading ? first?.id : undefined;
  useEffect(() => {
    if (opened) view.value = opened;
  }, [opened]);
  return (
    <div class="app">
      <TopBar
        current={current}
        overview={overview}
        loading={loading.value}
        problemsOpen={problemsOpen}
        onProblems={() => setProblemsOpen(!problemsOpen)}
      />
      {overview && error && (
        <div class="banner">
          <Failure error={`${error} What you see may be out of date.`} />
        </div>
      )}
      {overview && overview.left_out.length > 0 && (
        <div class="banner">
          <Note>To stay small, this report holds a part of the logs. {overview.left_out.join(" ")}</Note>
        </div>
      )}
      <OtherSettings />
      {problems.length > 0 && (problemsOpen || !first) && <Problems problems={problems} />}
      {overview && first ? (
        <CrashGuard key={current.id}>
          <current.Component overview={overview} />
        </CrashGuard>
      ) : (
        <main>
          <NothingYet overview={overview} error={error} />
        </main>
      )}
    </div>
  );
}
