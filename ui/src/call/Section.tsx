import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "../parts/Icon";

export function Section(props: {
  title: string;
  closed?: boolean;
  tools?: ComponentChildren;
  children: ComponentChildren;
}) {
  const [open, setOpen] = useState(!props.closed);
  return (
    <section class="section" aria-label={props.title}>
      <header>
        <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name="chevron" />
          {props.title}
        </button>
        <span class="spacer" />
        {props.tools}
      </header>
      {open && props.children}
    </section>
  );
}
