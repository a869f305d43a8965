import type { Batches, Curves, EnsembleDetail, Overview, Status } from "./types";
import type { MemberHistory, MemberProgress, Metric, Subset, Worth } from "./wire/members";

/** The settings that change how logs are cut into epochs, as query parameters. */
export type Reading = [name: string, value: string][];

export interface MemberRequest {
  name: string;
  metric?: Metric;
  /** The candidates that form the ensemble, if the user chose them. */
  members?: string[] | null;
}

export interface BatchRequest {
  id: string;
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
  curves(metric: string, reading: Reading): Promise<Curves>;
  batches(request: BatchRequest, reading: Reading): Promise<Batches>;
  ensemble(run: string, iteration: number | null): Promise<EnsembleDetail>;
  memberProgress(name: string): Promise<MemberProgress | null>;
  memberHistory(request: MemberRequest, reading: Reading): Promise<MemberHistory>;
  memberWorth(request: MemberRequest, moment: number, reading: Reading): Promise<Worth>;
  /** Null where a report does not hold it. */
  memberSubset(request: MemberRequest, moment: number, ticks: string, reading: Reading): Promise<Subset | null>;
}
