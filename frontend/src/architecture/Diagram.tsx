import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { EnsembleDetail } from "../api/types";
import { Button } from "../ui/controls";
import { Card, Scroller } from "../ui/layout";
import { revealed } from "./state";
import { buildTree, treeTable } from "./tree";

export function Diagram({ detail: { svg, ensemble } }: { detail: EnsembleDetail }) {
  const holder = useRef<HTMLDivElement>(null);
  const [fit, setFit] = useState(true);

  useLayoutEffect(() => {
    const drawing = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
    // Fitting shrinks a wide diagram only as far as its text stays readable.
    drawing.style?.setProperty("--natural-width", `${Number.parseFloat(drawing.getAttribute("width") ?? "0")}px`);
    holder.current?.replaceChildren(drawing);
  }, [svg]);

  const onClick = ({ target }: MouseEvent) => {
    const member = (target as Element).closest("[data-member]")?.getAttribute("data-member");
    if (member != null) revealed.value = { member: Number(member) };
  };
  return (
    <Card
      title="Diagram"
      subtitle="click a member for its layers"
      download={{ title: `Diagram of ${ensemble.run}`, svg: () => svg, table: () => treeTable(buildTree(ensemble)) }}
      actions={
        <Button pressed={!fit} onClick={() => setFit(!fit)}>
          Actual size
        </Button>
      }
    >
      <Scroller label="Diagram of the ensemble" class={fit ? "diagram fit" : "diagram"}>
        {/* biome-ignore lint/a11y: from the keyboard, the Members table does the same. */}
        <div ref={holder} onClick={onClick} />
      </Scroller>
    </Card>
  );
}
