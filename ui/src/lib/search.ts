// The page's side of the one search: the words of a query, as the server reads them.
import { useEffect } from "preact/hooks";

const MAX_MARKS = 2000;

export const wordsOf = (query: string) =>
  [...query.toLowerCase().matchAll(/"([^"]+)"|(\S+)/g)].map((match) => match[1] ?? match[0]);

/** Mark the words wherever `selector` shows them, without touching the elements. */
export function useMarks(query: string, selector: string) {
  useEffect(() => {
    const words = wordsOf(query);
    if (!words.length || !CSS.highlights) return;
    const mark = () => {
      const ranges = [...document.querySelectorAll(selector)].flatMap((box) => find(box, words));
      CSS.highlights.set("found", new Highlight(...ranges));
    };
    const changes = new MutationObserver(mark);
    changes.observe(document.body, { childList: true, characterData: true, subtree: true });
    mark();
    return () => {
      changes.disconnect();
      CSS.highlights.delete("found");
    };
  }, [query]);
}

function find(box: Element, words: string[]): Range[] {
  const ranges = [];
  const texts = document.createTreeWalker(box, NodeFilter.SHOW_TEXT);
  for (let node = texts.nextNode(); node; node = texts.nextNode()) {
    const text = node.nodeValue?.toLowerCase() ?? "";
    if (text.length !== node.nodeValue?.length) continue; // A few letters lengthen in lower case.
    for (const word of words) {
      let at = text.indexOf(word);
      for (; at >= 0 && ranges.length < MAX_MARKS; at = text.indexOf(word, at + word.length)) {
        const range = new Range();
        range.setStart(node, at);
        range.setEnd(node, at + word.length);
        ranges.push(range);
      }
    }
  }
  return ranges;
}
