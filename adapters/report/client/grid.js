import { counted, h, mark, section, SIGNS } from "./dom.js";

const ROWS_AT_ONCE = 200;

const resolvedShare = (cell) => cell.filter((attempt) => attempt.verdict === "resolved").length / cell.length;

/** Each picks from the cells of a task's row that hold attempts. A row is shown if anything is picked. */
const FILTERS = {
  all: ["All tasks", (cells) => cells.flat()],
  ...Object.fromEntries(
    Object.keys(SIGNS).map((verdict) => [
      verdict,
      [`Any ${verdict}`, (cells) => cells.flat().filter((attempt) => attempt.verdict === verdict)],
    ]),
  ),
  flagged: ["Tampering flagged", (cells) => cells.flat().filter((attempt) => attempt.flagged)],
  differ: [
    "Configurations differ",
    (cells) => new Set(cells.map(resolvedShare)).size > 1 ? cells.flat() : [],
  ],
  flaky: ["Attempts differ", (cells) => cells.filter((cell) => resolvedShare(cell) % 1 > 0).flat()],
};

/** `rows` holds, for each task, a list of attempts for each configuration. */
export function taskGrid({ arms }, rows) {
  const option = (value, label) => h("option", { value }, label);
  const search = h("input", { type: "search", placeholder: "Filter tasks  /", "aria-label": "Filter tasks" });
  const filter = h(
    "select",
    { "aria-label": "Outcome" },
    Object.entries(FILTERS).map(([key, [label]]) => option(key, label)),
  );
  const only = h(
    "select",
    { "aria-label": "Configuration" },
    option("", "All configurations"),
    arms.map((arm, column) => option(column, arm.label)),
  );
  const status = h("span.hint", { role: "status" });
  const table = h("table.grid", { keydown: moveFocus });
  const more = h("button.more", { click: () => addRows()?.focus() });
  let columns = [];
  let waiting = [];
  let picked = [];

  function addRows() {
    const added = waiting.splice(0, ROWS_AT_ONCE).map(({ task, cells }) =>
      h(
        "tr",
        h("th", { scope: "row" }, task),
        columns.map((column) => cellOf(cells[column])),
      )
    );
    table.tBodies[0].append(...added);
    more.hidden = !waiting.length;
    more.textContent = `Show more (${waiting.length.toLocaleString("en")} left)`;
    return added[0]?.querySelector("a");
  }

  function render() {
    const words = search.value.toLowerCase().split(/\s+/);
    columns = only.value ? [Number(only.value)] : arms.map((_, column) => column);
    const [, pick] = FILTERS[filter.value];
    picked = rows.filter(({ task }) => words.every((word) => task.toLowerCase().includes(word)))
      .flatMap(({ cells }) => pick(columns.map((column) => cells[column]).filter((cell) => cell.length)));
    waiting = [...new Set(picked.map((attempt) => rows[attempt.row]))];
    status.textContent = `${waiting.length.toLocaleString("en")} of ${counted(rows.length, "task")}`;
    const titles = ["Task", ...columns.map((column) => arms[column].label)];
    table.replaceChildren(
      h("thead", h("tr", titles.map((title) => h("th", { scope: "col" }, title)))),
      h("tbody"),
    );
    addRows()?.setAttribute("tabindex", 0);
  }

  // The grid is one stop for Tab, and remembers where it was left.
  table.addEventListener("focusin", ({ target }) => {
    table.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
    target.setAttribute("tabindex", 0);
  });
  render();
  const legend = [...Object.entries(SIGNS), ["flagged", "⚑"]].map(([kind, sign]) =>
    h("span", h(`i.mark.${kind}`, { "aria-hidden": "true" }, sign), kind === "flagged" ? "tampering" : kind)
  );
  return {
    element: section(
      "Tasks",
      h("div.controls", h("div", { input: render }, search, filter, only, status), h("div.legend", legend)),
      h("div.card.scroll.tall", table, more),
    ),
    search,
    /** The attempts that the filters pick, in the grid's order. */
    picked: () => picked,
    showTask(task) {
      [search.value, filter.value, only.value] = [task, "all", ""];
      render();
      table.querySelector("a")?.focus();
    },
  };
}

/** A cell is never narrower than its first five marks. */
function cellOf(attempts) {
  const marks = attempts.map((attempt) => mark(attempt, { tabindex: -1 }));
  return h("td", h("span.together", marks.slice(0, 5)), marks.slice(5));
}

function moveFocus(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const row = event.target.closest("tr");
  const cell = event.target.closest("td");
  if (!cell) return;
  const across = (step) => {
    const marks = [...row.querySelectorAll("a")];
    return marks[marks.indexOf(event.target) + step];
  };
  const into = (other) => {
    const marks = other?.cells[cell.cellIndex].querySelectorAll("a") ?? [];
    const place = [...cell.querySelectorAll("a")].indexOf(event.target);
    return marks[place] ?? marks[0] ?? other?.querySelector("a");
  };
  const next = {
    ArrowLeft: () => across(-1),
    ArrowRight: () => across(1),
    ArrowUp: () => into(row.previousElementSibling),
    ArrowDown: () => into(row.nextElementSibling),
  }[event.key]?.();
  if (!next) return;
  event.preventDefault();
  next.focus();
}
