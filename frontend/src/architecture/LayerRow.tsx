import { formatCompact, formatCount, formatShape, formatWeightShapes, plural } from "../text/format";
import { Icon } from "../ui/Icon";
import { Bar, Swatch } from "../ui/Swatch";
import { INK, memberColor } from "../ui/theme";
import { countText } from "./sizes";
import type { TreeNode } from "./tree";

interface Props {
  node: TreeNode;
  open: boolean;
  hit: boolean;
  /** The one row that Tab stops at. */
  active: boolean;
  /** How much of its bar is filled. */
  share: number;
  /** Whether the model has each of these columns. A checkpoint often has none. */
  isTyped: boolean;
  hasUnits: boolean;
  hasShapes: boolean;
  hasCosts: boolean;
  onClick(): void;
  onFocus(): void;
  onToggleRepeats(): void;
}

export function LayerRow(props: Props) {
  const { node, open, hit, active, share, isTyped, hasUnits, hasShapes, hasCosts, onClick, onFocus, onToggleRepeats } =
    props;
  const { layer, depth, member, children, repeats } = node;
  const color = member === null ? INK.muted : memberColor(member);
  const isMember = depth === 0 && member !== null;
  return (
    <tr
      data-node={node.id}
      class={[isMember && "member-row", children.length > 0 && "branch"].filter(Boolean).join(" ")}
      aria-level={depth + 1}
      aria-expanded={children.length > 0 ? open : undefined}
      tabIndex={active ? 0 : -1}
      onClick={onClick}
      onFocus={onFocus}
    >
      <td style={{ paddingLeft: `${10 + 18 * depth}px` }}>
        <span class="layer-name">
          <span class="twisty">{children.length > 0 && <Icon name="next" />}</span>
          {isMember && <Swatch color={color} />}
          <span class={hit ? "truncate hit" : "truncate"} title={layer.name}>
            {layer.name}
          </span>
          {repeats && (
            <button
              type="button"
              class="badge repeats"
              tabIndex={active ? 0 : -1}
              aria-pressed={repeats.unfolded}
              title={repeats.unfolded ? "List only the first of these equal blocks" : "List each of these equal blocks"}
              onClick={(event) => {
                event.stopPropagation();
                onToggleRepeats();
              }}
            >
              ×{repeats.times}
            </button>
          )}
          {layer.shared && (
            <span class="badge" title="Used in several places, and counted once in the total">
              shared
            </span>
          )}
          {layer.frozen && <span class="badge">frozen</span>}
        </span>
      </td>
      {isTyped && (
        <td class={isMember ? "layer-type muted" : "layer-type"} title={layer.type ?? undefined}>
          {layer.type}
        </td>
      )}
      {hasUnits && (
        <>
          <td class="number">
            {layer.units != null && formatCount(layer.units)}
            {layer.filters != null && `${formatCount(layer.filters)} filters`}
          </td>
          <td>{layer.activation}</td>
        </>
      )}
      {hasShapes && <td>{layer.output_shape && formatShape(layer.output_shape)}</td>}
      <td class="wrapping" title={layer.dtype ?? undefined}>
        {layer.weights && formatWeightShapes(layer.weights)}
        {children.length === 0 && layer.trees != null && plural(layer.trees, "tree")}
        {layer.depth != null && `, depth ${layer.depth}`}
      </td>
      <td class={layer.params || layer.leaves ? "number" : "number muted"}>{countText(layer)}</td>
      <td class="bar-cell">{share > 0 && <Bar share={share} color={color} />}</td>
      {hasCosts && (
        <td class="number" title={layer.multiply_adds ? formatCount(layer.multiply_adds) : undefined}>
          {layer.multiply_adds ? formatCompact(layer.multiply_adds) : null}
        </td>
      )}
    </tr>
  );
}
