import { useEffect, useRef } from "preact/hooks";
import type { Basis, Experiment, Explanation, Split } from "../api/types";
import { groupBy, unique } from "../collections";
import { isLive, readExplanation } from "../state/data";
import { apart, setSplit } from "../state/reading";
import { formatCount, formatList, plural } from "../text/format";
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

function Facts({ explanation, experiment }: { explanation: Explanation; experiment: Experiment }) {
  const { runs, producer, step, epochs, evidence, reasons, restarts } = explanation;
  const facts: [string, string][] = [
    ["Written by", producer],
    ["A step is", step],
    ["Epochs", epochs === null ? evidence : `${formatCount(epochs)}. ${evidence}`],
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
    </dl>
  );
}

function Tags({ explanation: { tags, tags_left_out: leftOut } }: { explanation: Explanation }) {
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
                    onChange={(chosen) => setSplit(tag, chosen as Split)}
                  />
                ) : (
                  split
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
        title={`How ${experiment.name} was read`}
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
