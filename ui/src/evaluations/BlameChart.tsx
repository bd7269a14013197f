import { get } from "../api/http";
import type { Blame, WrongRow } from "../api/schema";
import { runLink } from "../lib/address";
import { count, plural } from "../lib/format";
import { useLoad } from "../lib/load";
import { Message } from "../parts/Empty";

const MAX_LINKS = 200;

type Link = [href: string, text: string];

/** For each step, how many wrong rows another choice would have fixed. */
export function BlameChart({ id }: { id: string }) {
  const { data, error } = useLoad(() => get("/api/evaluations/{id}/blame", { id }), [], true);
  return (
    <aside class="blame" aria-label="Blame">
      <h2>Which step is to blame?</h2>
      {data ? <Chart id={id} blame={data} /> : error && <Message text={error} />}
    </aside>
  );
}

function Chart({ id, blame }: { id: string; blame: Blame }) {
  const { wrong, forks_done: done, forks_total: total } = blame;
  const toRuns = (rows: WrongRow[]) => rows.map(({ row, run }): Link => [runLink(run), row]);
  const bar = (kind: string, title: string, note: string, size: number, links: Link[]) => (
    <details key={title + note} class={kind}>
      <summary>
        <span class="name">{title}</span>
        <span class="number">
          <b>{count(size)}</b> of {count(wrong)}
        </span>
        <span class="meter solid">
          <span style={{ width: `${(size / wrong) * 100}%` }} />
        </span>
        <small>{note}</small>
      </summary>
      {links.slice(0, MAX_LINKS).map(([href, text]) => (
        <a key={href} href={href}>
          {text}
        </a>
      ))}
      {links.length > MAX_LINKS && <small>and {count(links.length - MAX_LINKS)} more</small>}
    </details>
  );
  return (
    <>
      {done > 0 && <p>Wrong rows that another choice at a step would have fixed.</p>}
      {!total && <p>The wrong rows made no choice that could be changed.</p>}
      {done < total && (
        <>
          <p>
            {done
              ? `${count(done)} of ${plural(total, "fork")} have run. For the rest:`
              : `To try each other choice in the wrong rows (${plural(total, "fork")}):`}
          </p>
          <pre class="box">ice blame {id}</pre>
        </>
      )}
      {done > 0 &&
        blame.steps.map(({ name, path, fixed, reached, fixes }) =>
          bar(
            "step",
            name,
            `${path.join(" › ")}, taken by ${count(reached)}`,
            fixed,
            fixes.map((fix) => [
              `/diff/${fix.run}/${fix.fork}`,
              `${fix.row} → ${fix.choice.trim()}`,
            ]),
          ),
        )}
      {blame.raised.map(({ name, error, rows }) =>
        bar("raised", name, `raised ${error}`, rows.length, toRuns(rows)),
      )}
      {done > 0 && (
        <>
          {bar("unfixed", "No choice fixes it", "", blame.unfixed.length, toRuns(blame.unfixed))}
          <p class="note">{blame.caveat}</p>
        </>
      )}
    </>
  );
}
