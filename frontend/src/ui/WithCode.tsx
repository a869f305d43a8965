/** A sentence from the server, which puts tags and code between backticks. */
export function WithCode({ text, short = (name) => name }: { text: string; short?(name: string): string }) {
  const code = (part: string, key: number) => (
    <code key={key} title={short(part) === part ? undefined : part}>
      {short(part)}
    </code>
  );
  return <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? code(part, index) : part))}</>;
}
