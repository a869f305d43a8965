// Checks for the values that come back from a link or from the browser's storage.

export type Guard<T> = (value: unknown) => value is T;

export const isText = (value: unknown): value is string => typeof value === "string";
export const isFlag = (value: unknown): value is boolean => typeof value === "boolean";
export const isNumber = (value: unknown): value is number => Number.isFinite(value);
export const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) > 0;
/** As the server has it. */
export const MOST_STEPS = 1e15;
export const isStep = (value: unknown): value is number => value === 0 || (isCount(value) && value <= MOST_STEPS);

export const isRange = (value: unknown): value is [number, number] =>
  listOf(isNumber)(value) && value.length === 2 && (value[0] as number) < (value[1] as number);

export function oneOf<const T extends string>(...choices: T[]): Guard<T> {
  return (value): value is T => choices.includes(value as T);
}

export function orNull<T>(fits: Guard<T>): Guard<T | null> {
  return (value): value is T | null => value === null || fits(value);
}

export function listOf<T>(fits: Guard<T>): Guard<T[]> {
  return (value): value is T[] => Array.isArray(value) && value.every(fits);
}

export function shaped<T>(guards: { [Key in keyof T]: Guard<T[Key]> }): Guard<T> {
  return (value): value is T =>
    typeof value === "object" &&
    value !== null &&
    Object.entries<Guard<unknown>>(guards).every(([key, fits]) => fits((value as Record<string, unknown>)[key]));
}
