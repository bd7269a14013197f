// The server says when the store has changed; whoever listens asks again for what it shows.
import { useEffect, useState } from "preact/hooks";
import { exported } from "./exported";

const changes = new EventTarget();
let events: EventSource | undefined;

// A browser allows six connections to a server, so a hidden tab gives its own up.
function connect() {
  events?.close();
  if (exported || document.hidden) return;
  events = new EventSource("/api/events");
  events.onmessage = () => changes.dispatchEvent(new Event("change"));
  events.onerror = () => {
    changes.dispatchEvent(new Event("lost"));
    // The browser gives up if it is refused, as by a viewer that now has another token.
    if (events?.readyState === EventSource.CLOSED) setTimeout(connect, 2000);
  };
}
document.addEventListener("visibilitychange", connect);
connect();

function on(name: string, listener: () => void): () => void {
  changes.addEventListener(name, listener);
  return () => changes.removeEventListener(name, listener);
}

export const onChange = (listener: () => void) => on("change", listener);

export function useConnected(): boolean {
  const [connected, setConnected] = useState(true);
  useEffect(() => onChange(() => setConnected(true)), []);
  useEffect(() => on("lost", () => setConnected(false)), []);
  return connected;
}
