/** Control and direction characters could hide or reorder code, so they are spelled out. Colour codes go. */
function visible(text) {
  return text.replaceAll("\r\n", "\n").replace(
    /\p{Cc}\[[\d;]*m|[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu,
    (found) => {
      if (found.length === 1) return `⟨U+${found.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`;
      return found.startsWith("\u001b") ? "" : visible(found[0]) + found.slice(1);
    },
  );
}

/**
 * Makes an element from `tag.class.class`. A plain object among the parts holds attributes, listeners and styles.
 * Strings become text nodes, which is the only way that data reaches the page.
 */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const part of parts.flat(Infinity)) {
    if (part instanceof Node) element.append(part);
    else if (typeof part === "string") element.append(visible(part));
    else if (part) {
      for (const [name, value] of Object.entries(part)) {
        if (name === "style") Object.assign(element.style, value);
        else if (typeof value === "function") element.addEventListener(name, value);
        else if (value !== false && value !== undefined) {
          element.setAttribute(name, value === true ? "" : value);
        }
      }
    }
  }
  return element;
}

export function section(title, ...parts) {
  return h("section", h("h2", title), parts);
}

/** Its contents are made when it is first opened. */
export function fold(selector, summary, contents, open = false) {
  const element = h(`details.${selector}`, { open }, h("summary", summary));
  const fill = () => element.append(h("div.folded", contents()));
  if (open) fill();
  else element.addEventListener("toggle", fill, { once: true });
  return element;
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** A stretch of a bar, given as shares of its width. */
export function stretch(from, to) {
  return { style: { left: `${from * 100}%`, width: `${(to - from) * 100}%` } };
}

/** Each verdict has a sign as well as a colour. */
export const SIGNS = { resolved: "✓", unresolved: "✕", error: "!", ungraded: "–" };

export function describe({ task, arm, number, verdict, flagged }) {
  return `${task}, ${arm}, attempt ${number}: ${verdict}${flagged ? ", tampering flagged" : ""}`;
}

export function mark(attempt, attributes) {
  const label = describe(attempt);
  return h(
    `a.mark.${attempt.verdict}${attempt.flagged ? ".flagged" : ""}`,
    { href: attempt.link, title: label, "aria-label": label, ...attributes },
    attempt.flagged ? "⚑" : SIGNS[attempt.verdict],
  );
}
