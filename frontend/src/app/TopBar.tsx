import type { Overview, Problem, Status } from "../api/types";
import { isLive } from "../state/data";
import { openView } from "../state/navigation";
import { formatBytes, plural } from "../text/format";
import { shortName } from "../text/names";
import { IconButton } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { Scroller, sidebarOpen } from "../ui/layout";
import { VIEWS, type View } from "./views";

interface Props {
  current: View;
  overview: Overview | undefined;
  loading: Status["loading"];
  problemsOpen: boolean;
  onProblems(): void;
}

export function TopBar({ current, overview, loading, problemsOpen, onProblems }: Props) {
  const problems = overview?.problems.length ?? 0;
  const isEmpty = (view: View) => Boolean(overview && !overview.loading && !view.hasContent(overview));
  const views = VIEWS.toSorted((a, b) => Number(isEmpty(a)) - Number(isEmpty(b)));
  return (
    <header class="top-bar">
      <span class="narrow-only">
        <IconButton
          icon="settings"
          label="Runs and settings"
          pressed={sidebarOpen.value}
          onClick={() => {
            sidebarOpen.value = !sidebarOpen.value;
          }}
        />
      </span>
      <nav aria-label="Views">
        {views.map((view) => (
          <button
            key={view.id}
            type="button"
            class={isEmpty(view) ? "vacant" : undefined}
            title={isEmpty(view) ? "These logs have nothing for this view. Open it to see what it needs." : undefined}
            aria-current={view === current ? "page" : undefined}
            onClick={() => openView(view.id)}
          >
            {!isEmpty(view) && <Icon name={view.icon} />}
            {view.title}
          </button>
        ))}
      </nav>
      <span class="logdir muted truncate" title={overview?.logdir}>
        {!isLive() && "Report of "}
        {overview?.logdir}
      </span>
      {loading && (
        <label class="reading muted">
          Read {formatBytes(loading.done_bytes)} of {formatBytes(loading.total_bytes)}
          <progress value={loading.done_bytes} max={Math.max(1, loading.total_bytes)} />
        </label>
      )}
      {problems > 0 && (
        <button type="button" class="problem-count" aria-expanded={problemsOpen} onClick={onProblems}>
          <Icon name="warning" />
          {plural(problems, "problem")}
        </button>
      )}
    </header>
  );
}

export function Problems({ problems }: { problems: Problem[] }) {
  return (
    <Scroller label="Problems" class="problems">
      <ul>
        {problems.map(({ path, message }) => (
          <li key={path + message}>
            <code>{shortName(path)}</code> {message}
          </li>
        ))}
      </ul>
    </Scroller>
  );
}
