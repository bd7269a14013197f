import type { ComponentChild } from "preact";
import { useState } from "preact/hooks";

/** Two panes, with a divider that the pointer and the arrow keys move. */
export function Split({ children: [left, right] }: { children: [ComponentChild, ComponentChild] }) {
  const [share, setShare] = useState(58);
  const move = (to: number) => setShare(Math.max(30, Math.min(78, to)));
  return (
    <div class="split" style={{ "--share": `${share}%` }}>
      {left}
      <hr
        aria-label="Width of the panes"
        aria-orientation="vertical"
        aria-valuenow={Math.round(share)}
        tabIndex={0}
        data-own-arrows
        onPointerDown={(event) => {
          event.preventDefault();
          event.currentTarget.setPointerCapture(event.pointerId);
        }}
        onPointerMove={(event) => {
          const held = event.currentTarget.hasPointerCapture(event.pointerId);
          if (held) move((event.clientX / innerWidth) * 100);
        }}
        onKeyDown={({ key }) => move(share + ({ ArrowLeft: -3, ArrowRight: 3 }[key] ?? 0))}
      />
      {right}
    </div>
  );
}
