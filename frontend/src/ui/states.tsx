// Loading, empty and error states.
import type { ComponentChildren } from "preact";
import { retry } from "../state/data";
import { Button } from "./controls";
import { Icon, type IconName } from "./Icon";

export function Empty({ icon, title, children }: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h1>{title}</h1>
      {children}
    </div>
  );
}

export function Note({ tone = "info", children }: { tone?: "info" | "warning"; children: ComponentChildren }) {
  return (
    <div class={`note ${tone}`}>
      <Icon name={tone} />
      <div>{children}</div>
    </div>
  );
}

export function Failure({ error }: { error: string | undefined }) {
  if (!error) return null;
  return (
    <div role="alert">
      <Note tone="warning">
        {error}{" "}
        <Button look="link" onClick={retry}>
          Try again
        </Button>
      </Note>
    </div>
  );
}

/** Stands in for something that has not arrived, or says why it will not. */
export function Pending({ error, height }: { error?: string; height: number }) {
  if (error) return <Failure error={error} />;
  return <div class="skeleton" style={{ height: `${height}px` }} role="progressbar" aria-label="Loading" />;
}

export function Recipes({ recipes }: { recipes: [framework: string, code: string][] }) {
  return (
    <dl class="recipes">
      {recipes.map(([framework, code]) => (
        <div key={framework}>
          <dt>{framework}</dt>
          <dd>
            <code>{code}</code>
          </dd>
        </div>
      ))}
    </dl>
  );
}
