// The views' door to the logs. Call a `read...` function while rendering: the component follows its answer.
import { batch, computed, signal } from "@preact/signals";
import type {
  Backend,
  BatchRequest,
  BlendRequest,
  CurveRequest,
  MemberRequest,
  StandingsRequest,
  SweepsRequest,
} from "../api/backend";
import type { Highlights, Overview, Status } from "../api/types";
import type { Host } from "../host/host";
import { reading } from "./reading";
import { type Resource, ResourceCache } from "./resource";

const POLL_MS = 3000;
const EAGER_POLL_MS = 300;
/** After the reload button, the reader needs a moment; look this many times at the eager rate. */
const EAGER_POLLS = 5;

const cache = new ResourceCache(128);
const version = signal<number | null>(null);
const retries = signal(0);
const logStamp = computed(() => `${version.value} ${retries.value}`);
const readingStamp = computed(() => `${logStamp.value} ${JSON.stringify(reading.value)}`);
let backend: Backend;

export const loading = signal<Status["loading"]>(null);
export const connectionError = signal<string | null>(null);
export const isLive = () => backend.live;

export function retry(): void {
  retries.value++;
}

export const readOverview = (): Resource<Overview> =>
  version.value === null ? {} : cache.read("overview", readingStamp.value, () => backend.overview(reading.value));

export const readCurves = (request: CurveRequest) =>
  cache.read(`curves ${JSON.stringify(request)}`, readingStamp.value, () => backend.curves(request, reading.value));

export const readStandings = (request: StandingsRequest) =>
  cache.read(`standings ${JSON.stringify(request)}`, readingStamp.value, () =>
    backend.standings(request, reading.value),
  );

export const readSweeps = (request: SweepsRequest) =>
  cache.read(`sweeps ${JSON.stringify(request)}`, readingStamp.value, () => backend.sweeps(request, reading.value));

/** A leader among the runs that happen to be read already would mislead. */
export const readHighlights = (): Resource<Highlights> =>
  loading.value ? {} : cache.read("highlights", readingStamp.value, () => backend.highlights(reading.value));

export const readOptimizers = () =>
  cache.read("optimizers", readingStamp.value, () => backend.optimizers(reading.value));

export const readExplanation = (run: string) =>
  cache.read(`explanation ${run}`, readingStamp.value, () => backend.explanation(run, reading.value));

export const readBatches = (request: BatchRequest) =>
  cache.read(`batches ${JSON.stringify(request)}`, readingStamp.value, () => backend.batches(request, reading.value));

export const readEnsemble = (run: string, iteration: number | null) =>
  cache.read(`ensemble ${iteration} ${run}`, logStamp.value, () => backend.ensemble(run, iteration));

export const askMemberProgress = (name: string) => backend.memberProgress(name);

export const askBlendFile = (request: MemberRequest, what: BlendRequest) => backend.memberBlend(request, what);

export const askHardest = async (request: MemberRequest, moment: number, count: number) =>
  (await backend.memberWorth(request, moment, reading.value, count)).hardest;

export const readMemberHistory = (request: MemberRequest) =>
  cache.read(`history ${JSON.stringify(request)}`, readingStamp.value, () =>
    backend.memberHistory(request, reading.value),
  );

export const readMemberWorth = (request: MemberRequest, moment: number) =>
  cache.read(`worth ${moment} ${JSON.stringify(request)}`, readingStamp.value, () =>
    backend.memberWorth(request, moment, reading.value),
  );

export const readMemberSubset = (request: MemberRequest, moment: number, ticks: string) =>
  cache.read(`subset ${moment} ${ticks} ${JSON.stringify(request)}`, readingStamp.value, () =>
    backend.memberSubset(request, moment, ticks),
  );

async function checkStatus(refresh: boolean): Promise<void> {
  try {
    const status = await backend.status(refresh);
    batch(() => {
      // A server that was restarted counts its versions anew.
      if (connectionError.value) retry();
      connectionError.value = null;
      version.value = status.version;
      loading.value = status.loading;
    });
  } catch (error) {
    connectionError.value = (error as Error).message;
  }
}

export function connectData(chosen: Backend, host: Host): void {
  backend = chosen;
  let timer: number | undefined;
  let eager = 0;
  const poll = async (refresh: boolean) => {
    if (refresh || version.value === null || host.isShown()) await checkStatus(refresh);
    clearTimeout(timer);
    if (backend.live) timer = setTimeout(() => poll(false), loading.value || eager-- > 0 ? EAGER_POLL_MS : POLL_MS);
  };
  host.onReload(() => {
    eager = EAGER_POLLS;
    poll(true);
  });
  poll(false);
}
