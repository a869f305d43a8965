// Student's t distribution, for any positive degrees of freedom.

/** Stirling's series, after moving the argument up to where it is exact in double precision. */
function logGamma(x: number): number {
  if (x < 15) return logGamma(x + 1) - Math.log(x);
  const inverseSquare = 1 / (x * x);
  const series = (1 / 12 - inverseSquare * (1 / 360 - inverseSquare * (1 / 1260 - inverseSquare / 1680))) / x;
  return (x - 0.5) * Math.log(x) - x + 0.5 * Math.log(2 * Math.PI) + series;
}

const FRACTION_DEPTH = 200;

/** The regularised incomplete beta function, from its continued fraction (DLMF 8.17.22). */
function incompleteBeta(x: number, a: number, b: number): number {
  if (x > (a + 1) / (a + b + 2)) return 1 - incompleteBeta(1 - x, b, a);
  let tail = 1;
  for (let term = FRACTION_DEPTH; term >= 1; term--) {
    const m = Math.floor(term / 2);
    const numerator = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
    tail = 1 + (numerator * x) / ((a + term - 1) * (a + term)) / tail;
  }
  return Math.exp(a * Math.log(x) + b * Math.log1p(-x) + logGamma(a + b) - logGamma(a) - logGamma(b)) / a / tail;
}

/** The chance of a value further from zero than `t`. */
export const twoSidedP = (t: number, freedom: number) => incompleteBeta(freedom / (freedom + t * t), freedom / 2, 0.5);

const known = new Map<number, number>();

/** The `t` beyond which, on both sides together, 5% of the distribution lies. */
export function critical95(freedom: number): number {
  const remembered = known.get(freedom);
  if (remembered !== undefined) return remembered;
  // It falls from 12.71 at one degree of freedom, the fewest that two runs can give, to 1.96.
  let [low, high] = [1.9, 13];
  while (high - low > 1e-12) {
    const middle = (low + high) / 2;
    if (twoSidedP(middle, freedom) > 0.05) low = middle;
    else high = middle;
  }
  if (Number.isInteger(freedom)) known.set(freedom, low);
  return low;
}
