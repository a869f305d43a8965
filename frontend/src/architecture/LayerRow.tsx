import { formatCount, formatParams, formatShape, formatWeightShapes } from "../text/format";
import { Icon } from "../ui/Icon";
import { Bar, Swatch } from "../ui/Swatch";
import { INK, memberColor } from "../ui/theme";
import type { TreeNode } from "./tree";

interface Props {
  node: TreeNode;
  open: boolean;
  hit: boolean;
  /** The one row that Tab stops at. */
  active: boolean;
  /** The parameters of a full bar. */
  scale: number;
  onClick(): void;
}

export function LayerRow({ node, open, hit, active, scale, onClick }: Props) {
  const { layer, depth, member, children } = node;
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
    >
      <td style={{ paddingLeft: `${10 + 18 * depth}px` }}>
        <span class="layer-name">
          <span class="twisty">{children.length > 0 && <Icon name="next" />}</span>
          {isMember && <Swatch color={color} />}
          <span class={hit ? "truncate hit" : "truncate"} title={layer.name}>
            {layer.name}
          </span>
          {layer.shared && (
            <span class="badge" title="Used in several places, and counted once in the total">
              shared
            </span>
          )}
          {layer.frozen && <span class="badge">frozen</span>}
        </span>
      </td>
      <td class={isMember ? "muted" : undefined}>{layer.type}</td>
      <td class="number">
        {layer.units != null && formatCount(layer.units)}
        {layer.filters != null && `${formatCount(layer.filters)} filters`}
      </td>
      <td>{layer.activation}</td>
      <td>{layer.output_shape && formatShape(layer.output_shape)}</td>
      <td class="wrapping" title={layer.dtype ?? undefined}>
        {layer.weights && formatWeightShapes(layer.weights)}
      </td>
      <td class={layer.params ? "number" : "number muted"}>
        {layer.params === null ? "not logged" : formatParams(layer.params, layer.at_least)}
      </td>
      <td class="bar-cell">{Boolean(layer.params) && <Bar share={(layer.params ?? 0) / scale} color={color} />}</td>
    </tr>
  );
}
