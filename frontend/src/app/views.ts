import type { ComponentType } from "preact";
import type { Overview } from "../api/types";
import { ArchitectureView } from "../architecture/ArchitectureView";
import { CompareView } from "../compare/CompareView";
import { EpochsView } from "../epochs/EpochsView";
import { MembersView } from "../members/MembersView";
import { OptimizersView, optimizedRuns } from "../optimizers/OptimizersView";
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
  {
    id: "members",
    title: "Members",
    icon: "members",
    Component: MembersView,
    hasContent: ({ predictions }) => predictions.length > 0,
  },
  {
    id: "optimizers",
    title: "Optimizers",
    icon: "optimizers",
    Component: OptimizersView,
    hasContent: (overview) => overview.states_an_optimizer || optimizedRuns(overview).length > 0,
  },
];
