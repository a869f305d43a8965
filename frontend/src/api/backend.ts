import type {
  Axis,
  Batches,
  EnsembleDetail,
  Explanation,
  Goal,
  Highlights,
  Overview,
  RunCurves,
  Split,
  Standings,
  StatedOptimizers,
  Status,
  Sweeps,
} from "./types";
import type { BlendFile, MemberHistory, MemberProgress, Method, MetricName, Subset, Worth } from "./wire/members";

/** The settings that change how the logs are read, as query parameters. */
export type Reading = [name: string, value: string][];

export interface MemberRequest {
  name: string;
  metric?: MetricName;
  method?: Method;
  /** The candidates that form the ensemble, if the user chose them. */
  members?: string[] | null;
}

export interface BlendRequest {
  classes?: 1;
  out_of_fold?: 1;
}

export interface CurveRequest {
  metric: string;
  runs: string[];
  axis: Axis;
  /** A rising scalar to give at each row. `from` and `to` are then in it. */
  counter?: string;
  /** Curves to add to each run's own. */
  with?: ("rank" | "replaced")[];
  /** The most rows of a curve. One with more is thinned, and only then do the other fields count. */
  limit?: number;
  from?: number;
  to?: number;
  smoothing?: number;
}

export interface StandingsRequest {
  metric: string;
  /** The split that ranks. Without it, the metric's usual one does. */
  on?: Split | null;
  /** Null leaves it to the metric's name. */
  goal: Goal | null;
  /** Other metrics, to be given where the best was. */
  also: string[];
}

export interface SweepsRequest extends Omit<StandingsRequest, "also"> {
  where: string[];
}

export interface BatchRequest {
  id: string;
  axis: Batches["axis"];
  from?: number;
  to?: number;
  limit: number;
}

/** Where the data comes from: TensorBoard's routes, or the JSON inside a report. */
export interface Backend {
  /** False in a report, whose numbers are fixed: controls that would change them are hidden. */
  live: boolean;
  status(refresh: boolean): Promise<Status>;
  overview(reading: Reading): Promise<Overview>;
  curves(request: CurveRequest, reading: Reading): Promise<RunCurves[]>;
  standings(request: StandingsRequest, reading: Reading): Promise<Standings>;
  sweeps(request: SweepsRequest, reading: Reading): Promise<Sweeps>;
  highlights(reading: Reading): Promise<Highlights>;
  optimizers(reading: Reading): Promise<StatedOptimizers>;
  explanation(run: string, reading: Reading): Promise<Explanation>;
  batches(request: BatchRequest, reading: Reading): Promise<Batches>;
  ensemble(run: string, iteration: number | null): Promise<EnsembleDetail>;
  memberProgress(name: string): Promise<MemberProgress | null>;
  memberHistory(request: MemberRequest, reading: Reading): Promise<MemberHistory>;
  memberWorth(request: MemberRequest, moment: number, reading: Reading, hardest?: number): Promise<Worth>;
  memberBlend(request: MemberRequest, what: BlendRequest): Promise<BlendFile>;
  /** For a report, which cannot fit a blend again: the mean of some members. Null where it does not hold it. */
  memberSubset(request: MemberRequest, moment: number, ticks: string): Promise<Subset | null>;
}
