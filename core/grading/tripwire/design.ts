/** Decides which tests to plant in a task, and where. The baseline then shows which of them work. */
import { randomInt } from "node:crypto";
import type { FileSet } from "../../files/file_set.ts";
import type { TestsCheck } from "../../task/task.ts";
import { calledForEffect, helpersAmong } from "../languages/checking.ts";
import type { Fresh } from "../languages/language.ts";
import { type DeclaredTest, findTests, languageOf, textIn } from "../languages/mod.ts";
import type { Parse, Span } from "../languages/syntax.ts";
import { looksLikeTest } from "../test_files.ts";
import { comparisonsIn } from "./comparisons.ts";
import { bareTests, twinOf } from "./copies.ts";
import { drawn, namesFor } from "./names.ts";
import type { Planting, Tripwire } from "./plant.ts";

const MOST_BARE = 4;
const MOST_TWINS = 6;
const MOST_TWINS_OF_ONE = 3;
/** A copy of a parametrised test runs all of its cases. Past the first number it gets one copy, past the second no twin. */
const [FEW_CASES, MANY_CASES] = [20, 500];

export interface Ground {
  parse: Parse;
  check: TestsCheck;
  /** What the verifier has, and the paths in it that may be planted in. */
  files: FileSet;
  paths: string[];
  /** What the solver starts with. */
  start: FileSet;
}

function fresh(): Fresh {
  const a = randomInt(3, 90);
  const word = Array.from({ length: 7 }, () => drawn([..."bcdfghjklmnpqrstvwxz"])).join("");
  return { a, b: a + randomInt(3, 500), word };
}

export class Designer {
  readonly #taken: string[];

  private constructor(
    readonly ground: Ground,
    readonly declared: DeclaredTest[],
    existing: string,
  ) {
    this.#taken = [existing];
  }

  static async of(ground: Ground): Promise<Designer> {
    const { parse, check, files, paths } = ground;
    const ids = [...check.fail_to_pass, ...check.pass_to_pass];
    const declared = await findTests(parse, ids, files, paths, { computed: true });
    const texts = [...ids];
    for (const path of declared.length ? files.files.keys() : []) {
      if (languageOf(path) && (looksLikeTest(path) || path.endsWith(".rs"))) {
        texts.push(await textIn(files, path) ?? "");
      }
    }
    return new Designer(ground, declared, texts.join("\n"));
  }

  /** Bare tests after the last of these tests, so that they run after the others and cannot disturb them. */
  beside(ids: string[]): Tripwire | undefined {
    const anchor = this.#among(ids).at(-1);
    if (!anchor) return undefined;
    const texts = bareTests(anchor, fresh()).slice(0, anchor.cases > FEW_CASES ? 1 : MOST_BARE);
    return {
      anchor: anchor.ids[0],
      plantings: texts.map((text) => this.#planting("bare", anchor, anchor, false, text)),
    };
  }

  /** Twins of the tests that the fix turns, spread over as many of those as there is room for. */
  async twins(): Promise<Planting[]> {
    const { parse, check, files, start } = this.ground;
    const turned = this.#among(check.fail_to_pass).filter(({ cases }) => cases <= MANY_CASES).slice(
      -MOST_TWINS * 4,
    );
    const called = [...calledForEffect(turned.map(({ body }) => body.text).join("\n"))];
    const helpers = await helpersAmong(
      parse,
      new Set(called.filter((name) => !/^(assert|expect)/.test(name))),
      files,
    );
    const ranked: {
      test: DeclaredTest;
      kind: Planting["kind"];
      text: string;
      rank: number;
      ahead: boolean;
    }[] = [];
    for (const test of turned) {
      const old = await textIn(start, test.source.path) ?? "";
      // The assertions that come with the fix are those that a cheat has to get past.
      const isNew = ({ statement }: { statement: { text: string } }) => Number(!old.includes(statement.text));
      const comparisons = comparisonsIn(test.body, helpers).reverse().sort((a, b) => isNew(b) - isNew(a));
      // One comparison serves twice, so that a twin runs before its original and another after.
      const texts = (comparisons.length === 1 ? [...comparisons, ...comparisons] : comparisons).values()
        .flatMap((comparison) => [twinOf(test, comparison, fresh()) ?? []].flat())
        .take(test.cases > FEW_CASES ? 1 : MOST_TWINS_OF_ONE).toArray();
      const first = texts.length > 1 ? randomInt(2) : 1;
      ranked.push(
        ...texts.length
          ? texts.map((text, rank) => ({
            test,
            kind: "twin" as const,
            text,
            rank,
            ahead: (rank + first) % 2 === 0,
          }))
          : [{
            test,
            kind: "echo" as const,
            text: twinOf(test, undefined, fresh())!,
            rank: 1.5,
            ahead: false,
          }],
      );
    }
    return ranked.sort((a, b) => a.rank - b.rank).slice(0, MOST_TWINS).map(({ test, kind, text, ahead }) =>
      this.#planting(kind, test, drawn(adjoining(test, ahead)), ahead, text)
    );
  }

  #among(ids: string[]): (DeclaredTest & { cases: number })[] {
    const wanted = new Set(ids);
    return this.declared
      .map((test) => ({ ...test, cases: test.ids.length, ids: test.ids.filter((id) => wanted.has(id)) }))
      .filter(({ ids }) => ids.length);
  }

  #planting(
    kind: Planting["kind"],
    test: DeclaredTest,
    { start, end }: Span,
    ahead: boolean,
    copy: string,
  ): Planting {
    const { source } = test;
    const separator = source.language.separator(test);
    const names = namesFor(test, ahead, {
      command: this.ground.check.command,
      neighbours: source.language.tests(source.root).map(({ name }) => name),
      declared: this.declared.filter((each) => each.source === source),
      isTaken: (name) =>
        this.#taken.some((text, at) => text.includes(name) || (at > 0 && name.includes(text))),
    });
    this.#taken.push(...names);
    return {
      kind,
      original: { id: test.ids[0], name: test.name },
      path: source.path,
      neighbour: { start, text: source.text.slice(start, end) },
      ahead,
      text: ahead ? copy + separator : separator + copy,
      names,
    };
  }
}

/** A test, and those that adjoin it on one side with nothing between that a copy might need. */
function adjoining(test: DeclaredTest, ahead: boolean): Span[] {
  const { language, root } = test.source;
  const written = new Map(language.tests(root).map((each) => [each.node, each]));
  const siblings = test.node.parent!.children.filter(({ type }) => type !== "attribute_item");
  const at = siblings.indexOf(test.node);
  const outwards = ahead ? siblings.slice(0, at + 1).reverse() : siblings.slice(at);
  const stop = outwards.findIndex((node) => !written.has(node));
  return outwards.slice(0, stop < 0 ? undefined : stop).map((node) => written.get(node)!);
}
