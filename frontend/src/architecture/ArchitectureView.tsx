import { useRef } from "preact/hooks";
import type { Ensemble, EnsembleBrief, EnsembleDetail, Overview } from "../api/types";
import { showCurvesOf } from "../epochs/state";
import { readEnsemble } from "../state/data";
import { formatBytes, formatCompact, formatCount, plural } from "../text/format";
import { shortName } from "../text/names";
import { Button, Select } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { Headline, ViewLayout } from "../ui/layout";
import { MODEL_RECIPES } from "../ui/recipes";
import { Empty, Failure, Note, Pending, Recipes } from "../ui/states";
import { Diagram } from "./Diagram";
import { LayerTree } from "./LayerTree";
import { MembersCard } from "./MembersCard";
import { ModelList, modelNames } from "./ModelList";
import { sizeText } from "./sizes";
import { ensembleRun, iteration, otherFile } from "./state";
import { Timeline } from "./Timeline";
import { TreesCard } from "./TreesCard";

const sizeOf = (ensemble: Ensemble) => `${plural(ensemble.members.length, "member")}, ${sizeText(ensemble)}`;

function factsOf(ensemble: Ensemble): string[] {
  const { bytes, at_least: atLeast, combiner, trainable_params: trainable, frozen_params: frozen } = ensemble;
  const weight = bytes === null ? "" : `${atLeast ? "at least " : ""}${formatBytes(bytes)} of weights`;
  const training = frozen === 0 ? "all trainable" : trainable === null ? "" : `${formatCount(trainable)} trainable`;
  const work = ensemble.multiply_adds ? `${formatCompact(ensemble.multiply_adds)} multiply-adds for one example` : "";
  return [
    training,
    frozen ? `${formatCount(frozen)} frozen` : "",
    weight,
    work,
    combiner ? `joined by ${combiner}` : "",
  ];
}

function Model({ overview, brief }: { overview: Overview; brief: EnsembleBrief }) {
  const wanted = brief.iterations.some((stage) => stage.iteration === iteration.value) ? iteration.value : null;
  const own = readEnsemble(brief.run, wanted);
  const files = own.data?.ensemble.other_files ?? [];
  const file = files.find((one) => one === otherFile.value);
  const { data, error } = file ? readEnsemble(file, null) : own;
  // While another iteration loads, the last one stays, under its own heading.
  const last = useRef<{ detail: EnsembleDetail; at: number | null } | null>(null);
  if (data) last.current = { detail: data, at: wanted };
  const { detail, at } = (file && !data ? null : last.current) ?? {};
  const name = file ?? shortName(modelNames(overview).get(brief.run) ?? brief.run);
  const trained = overview.experiments
    .filter(({ name, model, group }) => name === brief.experiment || model === brief.run || group === brief.run)
    .map(({ name }) => name);
  const withCurves = overview.experiments.find(({ name, metrics }) => trained.includes(name) && metrics.length > 0);
  const facts = [
    name,
    file ? "" : brief.source_title,
    at == null ? "" : `as of iteration ${at}`,
    ...(detail ? factsOf(detail.ensemble) : []),
  ];
  return (
    <div class="stack">
      <Headline
        title={detail ? sizeOf(detail.ensemble) : name}
        aside={
          trained.length > 0 && (
            <Button look="outlined" onClick={() => showCurvesOf(trained)}>
              <Icon name="epochs" /> Show its curves
            </Button>
          )
        }
      >
        {facts.filter(Boolean).join(" · ")}
      </Headline>
      {files.length > 0 && (
        <div class="other-files">
          <Select
            label={`This run has ${plural(files.length + 1, "model")}`}
            value={file ?? ""}
            onChange={(chosen) => {
              otherFile.value = chosen || null;
            }}
            options={[["", "The run's own"], ...files.map((one): [string, string] => [one, one])]}
          />
        </div>
      )}
      {detail && <Failure error={error} />}
      {detail?.ensemble.notes.map((note) => (
        <Note key={note}>{note}</Note>
      ))}
      {brief.iterations.length > 0 && <Timeline run={brief.run} iterations={brief.iterations} shown={wanted} />}
      {detail ? (
        <>
          <MembersCard ensemble={detail.ensemble} experiments={overview.experiments} />
          {detail.ensemble.trees !== null && (
            <TreesCard ensemble={detail.ensemble} run={file ? undefined : withCurves} />
          )}
          <Diagram detail={detail} />
          <LayerTree ensemble={detail.ensemble} />
        </>
      ) : (
        <Pending error={error} height={320} />
      )}
    </div>
  );
}

export function ArchitectureView({ overview }: { overview: Overview }) {
  const brief = overview.ensembles.find(({ run }) => run === ensembleRun.value) ?? overview.ensembles[0];
  if (!brief && overview.loading) {
    return (
      <main>
        <Empty icon="architecture" title="Reading the logs…">
          <p>Models appear once every run is read.</p>
        </Empty>
      </main>
    );
  }
  if (!brief) {
    return (
      <main>
        <Empty icon="architecture" title="These logs hold no model">
          <p>Save or log one in any of these ways, and its members and layers appear here.</p>
          <Recipes recipes={MODEL_RECIPES} />
        </Empty>
      </main>
    );
  }
  return (
    <ViewLayout sidebar={<ModelList overview={overview} current={brief.run} />}>
      <Model key={brief.run} overview={overview} brief={brief} />
    </ViewLayout>
  );
}
