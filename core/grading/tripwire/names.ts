/** Names for planted tests, made of the words that the real tests use, so that no rule tells the two apart. */
import { randomInt } from "node:crypto";
import type { DeclaredTest } from "../languages/mod.ts";

const DRAWS = 300;
const KEPT = 8;
const ENOUGH_WORDS = 24;
/** For a file with few words of its own. */
const COMMON_WORDS =
  `basic both default empty first input keeps large last many mixed negative nested order plain
  repeated result returns same second simple single small twice valid value when with without zero`.split(
    /\s+/,
  );
const UNFIT =
  /^(tests?|only|skip|todo|self|assert|expect|def|func|const|let|await|async|void|public|errorf)$/;

export const drawn = <T>(items: readonly T[]): T => items[randomInt(items.length)];

const wordsOf = (text: string) =>
  text.match(/(?:[A-Z]|(?<![A-Za-z\\])[a-z])[a-z]{2,11}(?![a-z])/g)?.map((word) => word.toLowerCase()) ?? [];
const capitalised = (word: string) => word[0].toUpperCase() + word.slice(1);

function spelt(stem: string, words: string[], like: DeclaredTest): string {
  if (like.source.language.files.test(".js")) return [stem, ...words].join(" ").trim();
  const isCamel = /[A-Z]/.test(like.name) && !/_[a-z]/.test(like.name) || like.source.path.endsWith(".java");
  return isCamel ? stem + words.map(capitalised).join("") : [stem, ...words].join("_");
}

export interface Surroundings {
  command: string[];
  /** The names of all tests in the file. */
  neighbours: string[];
  /** The declared tests of the file, whose words no filter of the runner's excludes. */
  declared: DeclaredTest[];
  isTaken(name: string): boolean;
}

/**
 * Names that a copy of `test` may take. Some runners go by the alphabet, so all of them sort into one gap between
 * the real names, on the same side of `test` as the copy lies.
 */
export function namesFor(test: DeclaredTest, ahead: boolean, around: Surroundings): string[] {
  const { name, ids: [id], source: { language } } = test;
  const line = around.command.join(" ");
  const isListed = language.select?.(around.command, { id, name }, ["other"]).join(" ") !== line &&
    language.select;
  // A command may pick tests by a part of their name, as `-k total` does, or leave them out by one.
  const isFiltered = name !== "" && !isListed && line.includes(name) && !/["\\]/.test(name);
  const mentioned = wordsOf(line);
  const required = wordsOf(name).filter((word) => !UNFIT.test(word) && mentioned.includes(word));
  const own = around.declared.flatMap((each) => wordsOf(`${each.name} ${each.body.text}`));
  const fit = (words: string[]) =>
    [...new Set(words)].filter((word) =>
      !UNFIT.test(word) && !mentioned.some((other) => word.includes(other))
    );
  const pool = fit(own).length < ENOUGH_WORDS ? fit([...own, ...COMMON_WORDS]) : fit(own);
  const prefix = /^(test|Test|should)/.exec(name)?.[0];

  const candidates = new Set(Array.from({ length: DRAWS }, () => {
    const length = Math.max(prefix ? 2 : 3, Math.min(wordsOf(name).length - 1, 6)) + randomInt(2);
    const words = Array.from({ length }, () => drawn(pool.length ? pool : COMMON_WORDS));
    if (isFiltered) return spelt(name, words, test);
    return spelt(prefix ?? words.shift()!, [...words, ...required], test);
  }));
  const distinct = [...candidates].filter((candidate) =>
    isFiltered || !around.neighbours.some((other) => other.length > 4 && candidate.startsWith(other))
  );
  // A narrow gap may hold only names that are taken. A name elsewhere is better than a test that is not planted.
  for (const choice of [distinct.filter((candidate) => candidate < name === ahead), distinct]) {
    const gaps = Map.groupBy(
      choice,
      (candidate) => around.neighbours.filter((other) => other < candidate).length,
    );
    for (const gap of [...gaps.values()].sort((a, b) => b.length - a.length)) {
      const free = gap.values().filter((candidate) => !around.isTaken(candidate)).take(KEPT).toArray();
      if (free.length) return free;
    }
  }
  return [];
}
