import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Ensemble } from "../api/types";
import { plural } from "../text/format";
import { matcher } from "../text/match";
import { Button, Search } from "../ui/controls";
import { Card } from "../ui/layout";
import { LayerRow } from "./LayerRow";
import { barOf } from "./sizes";
import { layerSearch, revealed } from "./state";
import { buildTree, flatten, isHit, levelsThatFit, memberId, search, type TreeNode, treeTable } from "./tree";

const ROWS_AT_FIRST = 80;
/** More rows than this are added on request, so that opening a huge model stays quick. */
const PAGE = 400;

/** The levels that are open (null: as many as fit), with the user's exceptions. */
interface Folding {
  levels: number | null;
  byId: Record<string, boolean>;
}

/** The row that a key moves to, as in a file tree. */
function destination(rows: TreeNode[], index: number, key: string, open: boolean): TreeNode | null | undefined {
  const node = rows[index] as TreeNode;
  const moves: Record<string, TreeNode | null | undefined> = {
    ArrowDown: rows[index + 1],
    ArrowUp: rows[index - 1],
    Home: rows[0],
    End: rows.at(-1),
    ArrowLeft: node.parent,
    ArrowRight: open ? node.children[0] : null,
  };
  return Object.hasOwn(moves, key) ? (moves[key] ?? null) : undefined;
}

export function LayerTree({ ensemble }: { ensemble: Ensemble }) {
  const body = useRef<HTMLTableSectionElement>(null);
  const [folding, setFolding] = useState<Folding>({ levels: null, byId: {} });
  const [focus, setFocus] = useState<{ id: string; block: ScrollLogicalPosition } | null>(null);
  const [activeId, setActiveId] = useState<string | null>(null);
  const [unfolded, setUnfolded] = useState<Record<string, boolean>>({});
  const [limit, setLimit] = useState(PAGE);
  const query = layerSearch.value;
  const matches = matcher(query);
  const whole = useMemo(() => buildTree(ensemble), [ensemble]);
  const found = useMemo(() => (query ? search(whole, matches) : whole), [whole, query]);
  const folded = useMemo(() => buildTree(ensemble, (id) => Boolean(unfolded[id])), [ensemble, unfolded]);
  const roots = query ? found : folded;
  const fitting = useMemo(
    () =>
      levelsThatFit(
        buildTree(ensemble, () => false),
        ROWS_AT_FIRST,
      ),
    [ensemble],
  );
  const isTyped = useMemo(() => flatten(whole).some(({ depth, layer }) => depth > 0 && layer.type), [whole]);
  const hasUnits = useMemo(
    () => flatten(whole).some(({ layer }) => layer.units ?? layer.filters ?? layer.activation),
    [whole],
  );
  const hasShapes = useMemo(() => flatten(whole).some(({ layer }) => layer.output_shape), [whole]);
  const hasCosts = useMemo(() => flatten(whole).some(({ layer }) => layer.multiply_adds), [whole]);
  const toggleRepeats = (id: string) => setUnfolded({ ...unfolded, [id]: !unfolded[id] });
  const levels = folding.levels ?? (query ? Infinity : fitting);
  const isOpen = (node: TreeNode) => node.children.length > 0 && (folding.byId[node.id] ?? node.depth < levels);
  const setOpen = (id: string, open: boolean) => setFolding({ ...folding, byId: { ...folding.byId, [id]: open } });
  const all = flatten(roots, isOpen);
  const focused = all.findIndex(({ id }) => id === activeId);
  const rows = all.slice(0, Math.max(limit, focused + ROWS_AT_FIRST));
  const active = Math.max(0, focused);

  const moveTo = (id: string, block: ScrollLogicalPosition) => {
    setActiveId(id);
    setFocus({ id, block });
  };

  useLayoutEffect(() => {
    const row = body.current?.querySelector<HTMLElement>(`[data-node="${focus?.id}"]`);
    row?.focus({ preventScroll: true });
    row?.scrollIntoView({ block: focus?.block });
  }, [focus]);

  const request = revealed.value;
  useEffect(() => {
    if (!request) return;
    revealed.value = null;
    layerSearch.value = "";
    setOpen(memberId(request.member), true);
    moveTo(memberId(request.member), "center");
  }, [request]);

  const onKeyDown = (event: KeyboardEvent) => {
    // The row that has the focus, however it got it.
    const index = all.findIndex(({ id }) => id === (event.target as HTMLElement).dataset.node);
    const node = all[index];
    if (!node || event.altKey || event.ctrlKey || event.metaKey) return;
    const open = isOpen(node);
    const toggles = [open ? "ArrowLeft" : "ArrowRight", "Enter", " "].includes(event.key) && node.children.length > 0;
    const target = destination(all, index, event.key, open);
    if (toggles) setOpen(node.id, !open);
    else if (target) moveTo(target.id, "nearest");
    if (toggles || target !== undefined) event.preventDefault();
  };

  const onSearch = (text: string) => {
    layerSearch.value = text;
    setFolding({ levels: null, byId: {} });
  };
  const sizeOf = barOf(ensemble);
  const scale = Math.max(1, ...whole.map(({ layer }) => sizeOf(layer)));
  const hits = query ? flatten(roots).filter((node) => isHit(node, matches)).length : 0;
  return (
    <Card
      title="Layers"
      subtitle={query && <span role="status">{plural(hits, "match", "matches")}</span>}
      download={{ title: `Layers of ${ensemble.run}`, table: () => treeTable(found) }}
      actions={
        <>
          <Search label="Search layers" value={query} onChange={onSearch} />
          <Button onClick={() => setFolding({ levels: Infinity, byId: {} })}>Expand all</Button>
          <Button onClick={() => setFolding({ levels: 0, byId: {} })}>Collapse all</Button>
        </>
      }
    >
      <div class="scroller layer-scroller">
        <table
          class={isTyped ? "data layer-tree full" : "data layer-tree"}
          // biome-ignore lint/a11y/noNoninteractiveElementToInteractiveRole: ARIA builds a tree grid on a table.
          role="treegrid"
          aria-label="Layers"
          onKeyDown={onKeyDown}
        >
          <thead>
            <tr>
              <th>Layer</th>
              {isTyped && <th>Type</th>}
              {hasUnits && (
                <>
                  <th class="number">Units</th>
                  <th>Activation</th>
                </>
              )}
              {hasShapes && <th>Output shape</th>}
              <th>{ensemble.trees && ensemble.params === null ? "Trees" : "Weights"}</th>
              <th class="number">{ensemble.trees ? "Size" : "Parameters"}</th>
              <th class="bar-cell">
                <span class="offscreen">Relative size</span>
              </th>
              {hasCosts && <th class="number">Multiply-adds</th>}
            </tr>
          </thead>
          <tbody ref={body}>
            {rows.map((node, index) => (
              <LayerRow
                key={node.id}
                node={node}
                open={isOpen(node)}
                hit={query !== "" && isHit(node, matches)}
                active={index === active}
                share={sizeOf(node.layer) / scale}
                hasCosts={hasCosts}
                isTyped={isTyped}
                hasUnits={hasUnits}
                hasShapes={hasShapes}
                onFocus={() => setActiveId(node.id)}
                onToggleRepeats={() => toggleRepeats(node.id)}
                onClick={() => {
                  setOpen(node.id, !isOpen(node));
                  moveTo(node.id, "nearest");
                }}
              />
            ))}
          </tbody>
        </table>
      </div>
      {query && rows.length === 0 && (
        <p class="card-text muted">No layer's name, type or activation matches “{query}”.</p>
      )}
      {rows.length < all.length && (
        <p class="card-text">
          <Button look="link" onClick={() => setLimit(rows.length + PAGE)}>
            Show more of the {all.length} rows
          </Button>
        </p>
      )}
    </Card>
  );
}
