import type { Experiment, Setting } from "../../api/types";
import { own, unique } from "../../collections";
import { phaseSettings } from "../../optimizers/phases";
import { plural } from "../../text/format";
import { byName } from "../../text/match";
import { compareSides, type DiffSection, differs } from "./model";

interface SettingKind {
  title: string;
  of(experiment: Experiment): Record<string, Setting>;
  /** What to log, for experiments that have none. */
  remedy: string;
}

/** Each kind is a section of Differences. To show more settings, add one here. */
const SETTING_KINDS: SettingKind[] = [
  {
    title: "Hyperparameters",
    of: (experiment) => experiment.hparams,
    remedy: "Log them with PyTorch's add_hparams or the HParams callback for Keras.",
  },
  {
    title: "Optimizers",
    of: (experiment) => phaseSettings(experiment.phases),
    remedy: "Log them with KerasCallback, DeepXDECallback or Writer.add_optimizer.",
  },
];

export function settingSections(experiments: Experiment[]): DiffSection[] {
  return SETTING_KINDS.map(({ title, of, remedy }) => {
    const tables = experiments.map(of);
    const logged = tables.map((table) => Object.keys(table).length > 0);
    const keys = unique(tables.flatMap(Object.keys)).sort(byName);
    const rows = keys.map((key) => {
      const sides = tables.map((table) => (own(table, key) === undefined ? undefined : { text: String(table[key]) }));
      return { label: key, cells: compareSides(sides, logged) };
    });
    if (logged.filter(Boolean).length < 2) {
      return {
        title,
        rows: [],
        otherwise: `${logged.includes(true) ? "Only one" : "None"} of these runs logged any. ${remedy}`,
      };
    }
    const where = logged.includes(false) ? " in the runs that logged them" : "";
    return {
      title,
      rows: rows.filter(differs),
      otherwise: `No difference in ${plural(keys.length, "setting")}${where}.`,
    };
  });
}
