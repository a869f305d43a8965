// The JSON of the routes. `wire/` is generated from the Python definitions in tb_ensemble_plugin/wire/types/.
export type * from "./wire/common";
export type * from "./wire/curves";
export type { Explanation } from "./wire/explanation";
export type * from "./wire/highlights";
export type * from "./wire/models";
export type * from "./wire/overview";
export type { StatedOptimizers } from "./wire/phases";
export type * from "./wire/report";
export type * from "./wire/standings";
