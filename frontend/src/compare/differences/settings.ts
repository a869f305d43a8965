import type { Experiment, Setting } from "../../api/types";
import { own, unique } from "../../collections";
import { phaseSettings } from "../../optimizers/phases";
import { plural } from "../../text/format";
import { byName } from "../../text/match";
import { formatSetting } from "../hparams";
import { compareSides, type DiffSection, differs } from "./model";

type Settings = Record<string, Setting>;

/** What one run logged of one kind. */
interface Logged {
  settings: Settings;
  /** Two sources have names of their own, so what one of them lacks was not removed. */
  source: string;
}

const ABOUT_AN_OPTIMIZER = /optim/i;

/** `adam` is `Adam`, and the text `0.001` is the number. */
function keyOf(name: string, value: Setting): string {
  const text = String(value);
  if (text.trim() && Number.isFinite(Number(text))) return String(Number(text));
  return ABOUT_AN_OPTIMIZER.test(name) || /^(true|false)$/i.test(text) ? text.toLowerCase() : text;
}

function section(title: string, runs: (Logged | undefined)[], remedy: string): DiffSection {
  const known = runs.filter((run) => run !== undefined);
  if (known.length < 2) {
    return { title, rows: [], otherwise: `${known.length ? "Only one" : "None"} of these runs logged any. ${remedy}` };
  }
  const keys = unique(known.flatMap(({ settings }) => Object.keys(settings)));
  const rows = keys.sort(byName).map((label) => {
    const values = runs.map((run) => run && own(run.settings, label));
    const sources = runs.filter((_, index) => values[index] !== undefined).map((run) => run?.source);
    // Values that differ only in their later digits are shown whole.
    const textOf = unique(values.map(formatSetting)).length < unique(values).length ? String : formatSetting;
    const sides = values.map((v) => (v === undefined ? undefined : { text: textOf(v), key: keyOf(label, v) }));
    const logged = runs.map((run) => run !== undefined && sources.includes(run.source));
    return { label, cells: compareSides(sides, logged) };
  });
  const compared = rows.filter(({ cells }) => cells.filter(({ change }) => change !== "unknown").length > 1);
  const where = known.length < runs.length ? " in the runs that logged them" : "";
  const otherwise = `No difference in ${plural(compared.length, "setting")}${where}.`;
  return { title, rows: rows.filter(differs), otherwise };
}

const logged = (source: string, settings: Settings = {}): Logged | undefined =>
  Object.keys(settings).length > 0 ? { settings, source } : undefined;

const NAME_OF_AN_OPTIMIZER = /(^|[./])optim(izer)?([./_](name|class|type|_target_))?$/i;
const OF_AN_OPTIMIZER =
  /optim|(^|[./_])(lr0?|learning_?rate|weight_?decay|wd|momentum|nesterov|amsgrad|betas|beta_?[12]|adam|warmup|scheduler)($|[./_])/i;

function optimizerIn({ hparams }: Experiment): Settings {
  const name = Object.keys(hparams).find((key) => NAME_OF_AN_OPTIMIZER.test(key));
  const settings = Object.entries(hparams).filter(([key]) => OF_AN_OPTIMIZER.test(key));
  return Object.fromEntries(settings.map(([key, value]) => [key === name ? "optimizer" : key, value]));
}

export const hparamsSection = (experiments: Experiment[]) =>
  section(
    "Hyperparameters",
    experiments.map(({ hparams }) => logged("hparams", hparams)),
    "Log them with PyTorch's add_hparams, Lightning's save_hyperparameters or the HParams callback for Keras.",
  );

/** `compiled` has what each run logged with its model. The fullest source that all the runs have is preferred. */
export function optimizersSection(experiments: Experiment[], compiled: (Settings | undefined)[]): DiffSection {
  const sources = [
    experiments.map(({ phases }) => logged("phases", phaseSettings(phases))),
    experiments.map((_, index) => logged("model", compiled[index])),
    experiments.map((experiment) => logged("hparams", optimizerIn(experiment))),
  ];
  const mixed = experiments.map((_, index) => sources.map((runs) => runs[index]).find(Boolean));
  const remedy = "Log them with KerasCallback, DeepXDECallback or Writer.add_optimizer.";
  const shared = sources.filter((runs) => runs.every(Boolean));
  const sections = (shared.length > 0 ? shared : [mixed]).map((runs) => section("Optimizers", runs, remedy));
  // "No difference" is said only if no source shows one.
  return sections.find(({ rows }) => rows.length > 0) ?? (sections[0] as DiffSection);
}
