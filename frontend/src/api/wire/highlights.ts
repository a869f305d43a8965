// Written by scripts/generate_types.py from wire/types/highlights.py. Change that file, not this one.
import type { Split } from "./common";

export interface Highlight {
  experiment: string;
  metric: string;
  epoch: number | null;
  step: number;
}

export interface Divergence extends Highlight {
  /** The last loss, if that is finite. Otherwise the epoch and the step are those of the first that is not. */
  ends_at: number | null;
}

export interface Leader {
  experiment: string;
  metric: string;
  split: Split;
  value: number;
  goal_is_guess: boolean;
}

export interface Highlights {
  /** None unless two or more runs are ranked. */
  leader: Leader | null;
  diverged: Divergence[];
  overfitted: Highlight[];
  spiked: Highlight[];
  /** How many of the best runs were searched for overfitting and spikes, if not all. */
  examined: number | null;
}
