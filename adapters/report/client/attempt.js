import { diffView } from "./diff.js";
import { counted, fold, h, mark, section, SIGNS, stretch } from "./dom.js";
import { trajectoryView } from "./trajectory.js";

const TRANSITIONS = {
  pass_to_fail: ["pass → fail", "unresolved"],
  fail_to_fail: ["fail → fail", "unresolved"],
  fail_to_pass: ["fail → pass", "resolved"],
  pass_to_pass: ["pass → pass", "ungraded"],
};

/** `row` holds the task's attempts under each configuration, and `previous` and `next` are those around it. */
export function attemptView(attempt, detail, { row, previous, next }) {
  const {
    reason,
    tampered = [],
    warnings = [],
    set_aside = [],
    left_out,
    prompt,
    tests,
    transcript,
    output,
    log,
  } = detail;
  const step = (to, rel, label) => to && h("a.button", { href: to.link, rel }, label);
  return h(
    "main.attempt",
    h(
      "nav",
      h("a.button", { href: "#" }, "← Overview"),
      h("span", step(previous, "prev", "Previous"), step(next, "next", "Next")),
    ),
    h(
      "header",
      h("h1", { tabindex: -1 }, attempt.task),
      h("p.hint", `${attempt.arm} · attempt ${attempt.number}`),
      h("p.verdict", h(`b.badge.${attempt.verdict}`, `${SIGNS[attempt.verdict]} ${attempt.verdict}`), reason),
    ),
    h(
      "div.columns",
      h(
        "div",
        notice("danger", "Tampering flagged", tampered),
        notice(
          "caution",
          "Changes kept from the verifier",
          set_aside.map((note) => `${note.path}: ${note.reason}`),
        ),
        notice("caution", "What weakens this verdict", warnings),
        left_out && h("p.notice", left_out),
        prompt && fold("card.prompt", "Prompt", () => h("p.prose", prompt)),
        tests && section("Tests", testsView(tests)),
        detail.diff !== undefined &&
          section(
            "Diff",
            detail.diff ? diffView(detail.diff) : h("p.hint", detail.diff_note ?? "No change was captured."),
          ),
        transcript?.length > 0 && section("Trajectory", trajectoryView(transcript)),
        output && section("Solver's output", longText(output)),
        log && section("Log", longText(log)),
      ),
      h(
        "aside",
        section("This task", siblings(row, attempt)),
        detail.phases?.length > 0 && section("Timeline", timeline(detail.phases)),
        detail.judgements?.map(judgement),
        detail.facts &&
          section("Details", h("dl", detail.facts.map(([name, value]) => [h("dt", name), h("dd", value)]))),
      ),
    ),
  );
}

function notice(kind, title, lines) {
  return lines.length > 0 &&
    h(`div.notice.${kind}`, h("b", title), h("ul", lines.map((line) => h("li", line))));
}

function longText(text) {
  return h("pre.card.log", { tabindex: 0 }, text);
}

function testsView({ counts, listed }) {
  return Object.entries(TRANSITIONS).filter(([bucket]) => counts[bucket]).map(([bucket, [label, tone]]) => {
    const tests = listed.filter((test) => test.bucket === bucket);
    const unlisted = counts[bucket] - tests.length;
    return fold(
      "card.tests",
      [h(`b.badge.${tone}`, label), counted(counts[bucket], "test")],
      () =>
        h(
          "ul",
          tests.map(({ id, status, message }) =>
            h("li", h("code", id), h("small", status), message && h("pre", message))
          ),
          unlisted > 0 && h("li.hint", `${unlisted} more left out`),
        ),
      bucket !== "pass_to_pass" && tests.length <= 20,
    );
  });
}

function siblings({ cells }, current) {
  return cells.filter((cell) => cell.length).map((cell) =>
    h(
      "div.sibling",
      h("span", cell[0].arm),
      h("span", cell.map((attempt) => mark(attempt, { "aria-current": attempt === current && "page" }))),
    )
  );
}

function timeline(phases) {
  const total = Math.max(1, ...phases.map(([, start, length]) => start + length));
  return h(
    "div.timeline",
    phases.map(([name, start, length, text]) => [
      h("span", name),
      h("div", h("i", stretch(start / total, (start + length) / total))),
      h("small", text),
    ]),
  );
}

function judgement({ model, rubric, scale, scores }) {
  return section(
    "Judge (model-labelled)",
    h("p.hint", `${model}, rubric “${rubric}”`),
    scores.map(({ criterion, score, reason }) =>
      h("div.score", h("b", criterion), h("b", `${score} / ${scale.max}`), h("p", reason))
    ),
  );
}
