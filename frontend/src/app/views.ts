import type { ComponentType } from "preact";
import type { Overview } from "../api/types";
import { ArchitectureView } from "../architecture/ArchitectureView";
import { CompareView } from "../compare/CompareView";
import { EpochsView } from "../epochs/EpochsView";
import type { IconName } from "../ui/Icon";

export interface View {
  /** Its name in links. */
  id: string;
  title: string;
  icon: IconName;
  Component: ComponentType<{ overview: Overview }>;
  /** The tab opens on the first view that has something to show. */
  hasContent(overview: Overview): boolean;
}

const hasCurves = ({ metrics }: Overview) => metrics.length > 0;

export const VIEWS: [View, ...View[]] = [
  { id: "epochs", title: "Epochs", icon: "epochs", Component: EpochsView, hasContent: hasCurves },
  {
    id: "architecture",
    title: "Architecture",
    icon: "architecture",
    Component: ArchitectureView,
    hasContent: ({ ensembles }) => ensembles.length > 0,
  },
  { id: "compare", title: "Compare", icon: "compare", Component: CompareView, hasContent: hasCurves },
];
