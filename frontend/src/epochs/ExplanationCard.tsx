import { useEffect, useRef, useState } from "preact/hooks";
import type { Basis, Experiment, Explanation, Split } from "../api/types";
import { groupBy, unique } from "../collections";
import { folderOf } from "../runs/folder";
import { statusText } from "../runs/Status";
import { isLive, readExplanation } from "../state/data";
import { apart, partAt, setPartAt, setSplit, splits } from "../state/reading";
import { isStep } from "../state/shapes";
import { formatCount, formatList, plural } from "../text/format";
import { shortName } from "../text/names";
import { Button, bind, IconButton, Select } from "../ui/controls";
import { Card, Scroller } from "../ui/layout";
import { Pending } from "../ui/states";
import { WithCode } from "../ui/WithCode";
import { explained } from "./state";

const DRAWN: Record<Basis, string> = {
  evaluation: "each evaluation",
  epoch: "by epoch",
  window: "by windows of steps",
  final: "final result",
};
const SPLITS = (["train", "validation", "test"] as const).map((split) => [split, split] as const);

const OUTCOMES = { chosen: "Chosen", agrees: "Agrees", ruled_out: "Ruled out", undecided: "Undecided" };

function PartingForm({ run }: { run: string }) {
  const current = partAt.value.find((one) => one.run === run)?.steps.join(", ") ?? "";
  const [typed, setTyped] = useState<string | null>(null);
  const [isRefused, setRefused] = useState(false);
  const submit = (event: Event) => {
    event.preventDefault();
    const words = (typed ?? current).split(/[\s,]+/).filter(Boolean);
    // `1,200` would part the run at steps 1 and 200, so a comma needs its space wherever it could be that.
    const fits = words.map(Number).every(isStep) && !/(^|[\s,])\d{1,3},\d{3}\b/.test(typed ?? "");
    setRefused(!fits);
    if (!fits) return;
    setPartAt(
      run,
      unique(words.map(Number)).sort((a, b) => a - b),
    );
    setTyped(null);
  };
  return (
    <form onSubmit={submit}>
      <input
        type="text"
        aria-label="Steps at which a new training begins"
        aria-invalid={isRefused}
        placeholder="1200, 2400"
        value={typed ?? current}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <button type="submit" class="outlined">
        Part
      </button>
      <span class={isRefused ? "caution" : "muted"} role={isRefused ? "alert" : undefined}>
        {isRefused
          ? "Enter whole steps with a space between them, such as 1200, 2400."
          : "If it holds several trainings, the steps at which a new one begins."}
      </span>
    </form>
  );
}

function Facts({ explanation, experiment }: { explanation: Explanation; experiment: Experiment }) {
  const { runs, producer, step, epochs, evidence, readings, stated, reasons, restarts } = explanation;
  const facts: [string, string][] = [
    ["Written by", producer],
    ["A step is", step],
    ["Epochs", epochs === null ? evidence : `${formatCount(epochs)}. ${evidence}`],
    ...readings.map(({ outcome, reads, why }): [string, string] => [OUTCOMES[outcome], `That ${reads}. ${why}`]),
    ...stated.map((line): [string, string] => ["It states", line]),
    ...(experiment.status ? [["Status", statusText(experiment)] as [string, string]] : []),
    ...reasons.map(({ says }): [string, string] => ["Read so", says]),
    ...[...groupBy(restarts, ({ says }) => says)].map(([says, alike]): [string, string] => [
      plural(alike.length, "restart"),
      `At step ${formatList(alike.map((restart) => formatCount(restart.step)))}. ${says}`,
    ]),
  ];
  const part = () => bind(apart).onChange(unique([...apart.value, ...experiment.joined]));
  return (
    <dl class="explained-facts">
      <dt>Folders</dt>
      <dd>
        <code>{formatList(runs, 8)}</code>{" "}
        {experiment.joined.length > 0 && isLive() && (
          <Button look="link" onClick={part}>
            Keep them apart
          </Button>
        )}
      </dd>
      {facts.map(([name, text]) => [
        <dt key={name + text}>{name}</dt>,
        <dd key={text}>
          <WithCode text={text} />
        </dd>,
      ])}
      {isLive() && (
        <>
          <dt>Part at</dt>
          <dd>
            <PartingForm key={experiment.name} run={folderOf(experiment.name)} />
          </dd>
        </>
      )}
    </dl>
  );
}

function Tags({ explanation: { experiment, tags, tags_left_out: leftOut } }: { explanation: Explanation }) {
  const run = folderOf(experiment);
  const isSetHere = (tag: string) => splits.value.some((one) => one.run === run && one.tag === tag);
  return (
    <Scroller label="Tags" class="explained-tags">
      <table class="data">
        <thead>
          <tr>
            <th>Tag</th>
            <th>Metric</th>
            <th>Split</th>
            <th class="number">Points</th>
            <th>Drawn</th>
            <th>Why</th>
          </tr>
        </thead>
        <tbody>
          {tags.map(({ tag, metric, split, points, basis, reasons }, index) => (
            <tr key={index}>
              <th scope="row">
                <code>{tag}</code>
              </th>
              <td>{metric}</td>
              <td>
                {isLive() ? (
                  <Select
                    bare
                    label={`Split of ${tag}`}
                    value={split}
                    options={SPLITS}
                    onChange={(chosen) => setSplit(run, tag, chosen as Split)}
                  />
                ) : (
                  split
                )}
                {isSetHere(tag) && (
                  <Button
                    look="link"
                    label={`Make ${tag} ${split} in every run`}
                    onClick={() => setSplit(undefined, tag, split)}
                  >
                    In every run
                  </Button>
                )}
              </td>
              <td class="number">{formatCount(points)}</td>
              <td>{DRAWN[basis]}</td>
              <td class="muted why">
                <WithCode text={reasons.map(({ says }) => says).join(" ")} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {leftOut > 0 && <p class="card-text muted">{plural(leftOut, "more tag is", "more tags are")} not listed.</p>}
    </Scroller>
  );
}

/** How a run was read, with the means to overrule it. */
export function ExplanationCard({ experiment }: { experiment: Experiment }) {
  const { data, error } = readExplanation(experiment.name);
  const top = useRef<HTMLDivElement>(null);
  useEffect(() => {
    top.current?.scrollIntoView({ block: "nearest" });
  }, [experiment.name]);
  return (
    <div ref={top} class="explanation">
      <Card
        title={`How ${shortName(experiment.name)} was read`}
        actions={
          <IconButton icon="close" label="Close the explanation" onClick={() => bind(explained).onChange(null)} />
        }
      >
        {data ? (
          <>
            <Facts explanation={data} experiment={experiment} />
            <Tags explanation={data} />
          </>
        ) : (
          <Pending error={error} height={160} />
        )}
      </Card>
    </div>
  );
}
