import type { Column } from "../api/types";

/** TensorBoard's debiased moving average. Missing points pass through and do not count. */
export function smooth(values: Column, weight: number): Column {
  let last = 0;
  let count = 0;
  return values.map((value) => {
    if (value === null) return null;
    last = last * weight + (1 - weight) * value;
    return last / (1 - weight ** ++count);
  });
}
