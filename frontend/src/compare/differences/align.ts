/** A row of an alignment: for each list, its item there, or a gap. */
export type Aligned<T> = (T | undefined)[];

/** The pairs of indices, in order, with the highest total likeness. Items with a likeness of 0 never pair. */
function bestPairs(
  rows: number,
  columns: number,
  likeness: (row: number, column: number) => number,
): [number, number][] {
  const stride = columns + 1;
  const best = new Uint32Array((rows + 1) * stride);
  const from = (row: number, column: number) => best[row * stride + column] as number;
  for (let row = rows - 1; row >= 0; row--) {
    for (let column = columns - 1; column >= 0; column--) {
      best[row * stride + column] = Math.max(
        from(row + 1, column),
        from(row, column + 1),
        from(row + 1, column + 1) + likeness(row, column),
      );
    }
  }
  const pairs: [number, number][] = [];
  for (let [row, column] = [0, 0]; row < rows && column < columns; ) {
    const score = likeness(row, column);
    if (score > 0 && from(row, column) === from(row + 1, column + 1) + score) pairs.push([row++, column++]);
    else if (from(row, column) === from(row + 1, column)) row++;
    else column++;
  }
  return pairs;
}

/** Lines several lists up, one after the other, keeping each one's order. `likeness` is a whole number. */
export function align<T>(lists: T[][], likeness: (a: T, b: T) => number): Aligned<T>[] {
  return lists.reduce<Aligned<T>[]>((rows, list, position) => {
    const heads = rows.map((row) => row.find((item) => item !== undefined) as T);
    const pairs = bestPairs(rows.length, list.length, (row, column) => likeness(heads[row] as T, list[column] as T));
    const gaps: Aligned<T> = Array.from({ length: position });
    const merged: Aligned<T>[] = [];
    let [nextRow, nextItem] = [0, 0];
    for (const [row, item] of [...pairs, [rows.length, list.length] as const]) {
      for (const unpaired of rows.slice(nextRow, row)) merged.push([...unpaired, undefined]);
      for (const unpaired of list.slice(nextItem, item)) merged.push([...gaps, unpaired]);
      if (row < rows.length) merged.push([...(rows[row] as Aligned<T>), list[item]]);
      [nextRow, nextItem] = [row + 1, item + 1];
    }
    return merged;
  }, []);
}
