import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import type { Downloadable } from "../export/download";
import { DownloadMenu } from "./DownloadMenu";

interface Parent {
  children?: ComponentChildren;
}

/** Only narrow windows can close the side bar. */
export const sidebarOpen = signal(false);

export function ViewLayout({ sidebar, children }: Parent & { sidebar: ComponentChildren }) {
  return (
    <div class="view">
      <aside class={sidebarOpen.value ? "sidebar open" : "sidebar"} aria-label="Settings">
        {sidebar}
      </aside>
      <main>{children}</main>
    </div>
  );
}

export function SidebarSection({
  title,
  aside,
  grow,
  children,
}: Parent & { title: string; aside?: ComponentChildren; grow?: boolean }) {
  return (
    <section class={grow ? "sidebar-section grow" : "sidebar-section"}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** The answer that a view leads with. */
export function Headline({ title, aside, children }: Parent & { title: ComponentChildren; aside?: ComponentChildren }) {
  return (
    <header class="headline">
      <div>
        <h1>{title}</h1>
        <p class="muted">{children}</p>
      </div>
      {aside}
    </header>
  );
}

interface CardProps extends Parent {
  title: string;
  subtitle?: ComponentChildren;
  actions?: ComponentChildren;
  download?: Downloadable;
  class?: string;
}

export function Card({ title, subtitle, actions, download, class: extra = "", children }: CardProps) {
  return (
    <section class={`card ${extra}`} aria-label={title}>
      <header>
        <div class="card-title">
          <h2 class="truncate" title={title}>
            {title}
          </h2>
          {subtitle && <span class="muted">{subtitle}</span>}
        </div>
        <div class="actions">
          {actions}
          {download && <DownloadMenu item={download} />}
        </div>
      </header>
      {children}
    </section>
  );
}

/** Lets a wide or tall thing scroll, from the keyboard too. */
export function Scroller({ label, class: extra = "", children }: Parent & { label: string; class?: string }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must take the focus.
    <section class={`scroller ${extra}`} aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}
