// A hash is `tab&key=value&...`, as TensorBoard writes it. Only the keys with our prefix are ours.

export function readHash(hash: string, prefix: string): Map<string, string> {
  const pairs = [...new URLSearchParams(hash.replace(/^#/, ""))];
  return new Map(
    pairs.filter(([key]) => key.startsWith(prefix)).map(([key, text]) => [key.slice(prefix.length), text]),
  );
}

export function writeHash(hash: string, prefix: string, entries: Map<string, string>): string {
  const foreign = hash
    .replace(/^#/, "")
    .split("&")
    .filter((part) => part && !part.startsWith(prefix));
  const ours = [...entries].map(([key, text]) => `${prefix}${key}=${encodeURIComponent(text)}`);
  return `#${[...foreign, ...ours].join("&")}`;
}
