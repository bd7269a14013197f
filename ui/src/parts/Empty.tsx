import type { ComponentChildren } from "preact";
import { Icon } from "./Icon";

/** Stands in for a page or a list that has nothing to show. */
export function Empty(props: { title: string; home?: boolean; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name="logo" />
      <h2>{props.title}</h2>
      {props.children}
      {props.home && <a href="/">See all runs</a>}
    </div>
  );
}

/** One of our own messages, in which backticks mark a command. */
export function Message({ text }: { text: string }) {
  return <p>{text.split("`").map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</p>;
}

/** Why something that the reader asked for was not done. */
export function Fault({ error }: { error?: string }) {
  return error ? (
    <div class="note fault" role="alert">
      <Icon name="warning" />
      <Message text={error} />
    </div>
  ) : null;
}

export function Failed({ title, error }: { title: string; error?: string }) {
  return error ? (
    <Empty title={title} home>
      <Message text={error} />
    </Empty>
  ) : null;
}
