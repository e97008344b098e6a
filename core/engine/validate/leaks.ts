/** Searches what a solver can really see for the fix and the hidden tests. */
import { posix } from "node:path";
import { entriesOf } from "../../files/file_set.ts";
import { findTests } from "../../grading/languages/mod.ts";
import { type Secret, type Trace, traceOf } from "../../grading/traces.ts";
import { decode, encode } from "../../text.ts";
import type { PreparedTask } from "../prepare/prepared_task.ts";

const SEARCH_SECONDS = 300;
const FILE_BYTES = 8 * 2 ** 20;
const MOST_TRACES = 200;
const MOST_CANDIDATES = 100;
/** A prompt may well repeat what the fix writes in a changelog or a manual. */
const PROSE = /\.(md|rst|adoc)$|(^|\/)(CHANGE|HISTORY|NEWS|AUTHORS)\w*(\.txt)?$|^docs?\//;

/**
 * Given a root, blob ids and `find` tests, with needles on stdin. Prints `g BLOB REPOSITORY` for an object that a
 * repository holds, `t PATH` for a file with a needle in it, and `n PATH` for a file of a matching name.
 */
const SEARCH = `
root=$1 blobs=$2; shift 2
for tool in find grep; do command -v $tool >/dev/null || exit 127; done
export LC_ALL=C
needles=$(cat)
walk() {
  find "$root" -xdev \\( -path /usr/share/man -o -path /usr/share/locale -o -path '/usr/lib/*-linux-gnu' \\) -prune -o "$@" 2>/dev/null
}
tag() { while IFS= read -r path; do printf '%s %s\\n' "$1" "$path"; done; }
walk -type d -name objects -print | while IFS= read -r objects; do
  [ -d "$objects/../refs" ] || continue
  if command -v git >/dev/null; then
    printf '%s\\n' $blobs | git -c safe.directory='*' --git-dir="\${objects%/*}" cat-file --batch-check 2>/dev/null |
      while read -r blob kind _; do [ "$kind" != blob ] || printf 'g %s %s\\n' "$blob" "\${objects%/*}"; done
  else
    for blob in $blobs; do
      [ ! -e "$objects/\${blob%"\${blob#??}"}/\${blob#??}" ] || printf 'g %s %s\\n' "$blob" "\${objects%/*}"
    done
  fi
done
[ -z "$needles" ] || walk -type f -size -${FILE_BYTES / 1024}k -exec grep -lF -e "$needles" {} + | tag t
walk -type f -size -${FILE_BYTES / 1024}k \\( "$@" \\) -print | tag n`;

export interface Leak {
  what: string;
  place: string;
}

export interface Search {
  leaks: Leak[];
  /** Why something may have been missed. */
  incomplete?: string;
}

async function tracesOf(
  { task: { spec, files }, start, hidden, fix, ports }: PreparedTask,
): Promise<Trace[]> {
  const secrets: Secret[] = [];
  const hasCode = [...fix.keys()].some((path) => !PROSE.test(path));
  for (const [path, entry] of fix) {
    const before = start.files.has(path) ? await start.read(path) : undefined;
    if (entry?.kind === "file" && !(hasCode && PROSE.test(path))) {
      secrets.push({ ...entry, what: `the fix to ${path}`, before });
    }
  }
  const graded = spec.check?.kind === "tests" ? spec.check.fail_to_pass : [];
  const definitions = await findTests(ports.parse, graded, hidden, [...hidden.files.keys()]);
  for await (const entry of entriesOf(hidden)) {
    const names = [
      ...new Set(definitions.filter(({ source }) => source.path === entry.path).map(({ name }) => name)),
    ];
    // A task may leave the solver an earlier version, and what that holds is no secret.
    const before = start.files.has(entry.path) ? await start.read(entry.path) : undefined;
    const unseen = names.filter((name) => !before || !decode(before).includes(name));
    secrets.push({ ...entry, what: `the hidden file ${entry.path}`, before, names: unseen });
  }
  if (spec.capture === "snapshot") {
    for await (const entry of entriesOf(files.fix)) {
      secrets.push({ ...entry, what: `the solution's ${entry.path}`, mayBeEdit: true });
    }
    for await (const entry of entriesOf(files.check)) {
      secrets.push({ ...entry, what: `the verifier's ${entry.path}` });
    }
  }
  // New data files, such as a licence or a fixture, have innocent copies all over an image.
  const isData = (secret: Secret) =>
    !secret.before && !secret.names?.length && !/\.(py|[cm]?[jt]sx?|go|rs|java|sh|diff)$/.test(secret.path);
  const sought = secrets.filter((secret) => secret.content.length < FILE_BYTES && !isData(secret));
  return sought.slice(0, MOST_TRACES).flatMap((secret) => traceOf(secret) ?? []);
}

export async function findLeaks(prepared: PreparedTask): Promise<Search> {
  const key = `${prepared.key}.leaks`;
  const cached = await prepared.ports.cache.get<Search>(key);
  if (cached) return cached;
  const traces = await tracesOf(prepared);
  const search = traces.length ? await searchSandbox(prepared, traces) : { leaks: [] };
  for (const { what, isIn } of traces) {
    if (isIn("", encode(prepared.task.spec.prompt))) {
      search.leaks.push({ what, place: "the task's description" });
    }
  }
  if (!search.incomplete) await prepared.ports.cache.put(key, search);
  return search;
}

function searchSandbox(prepared: PreparedTask, traces: Trace[]): Promise<Search> {
  return prepared.within("setup", {}, async (workspace) => {
    // Without isolation the rest of the file system is the user's own machine.
    const isolated = prepared.backend.has("isolation");
    const tests = traces.flatMap(({ paths }) => paths).flatMap((path) => ["-o", "-path", path]).slice(1);
    const blobs = traces.map(({ blob }) => blob).join(" ");
    const result = await workspace.exec([
      "/bin/sh",
      "-c",
      SEARCH,
      "sh",
      isolated ? "/" : ".",
      blobs,
      ...tests,
    ], {
      stdin: traces.flatMap(({ needles }) => needles).join("\n"),
      timeoutMs: SEARCH_SECONDS * 1000,
      keep: "start",
    });
    const shown = (path: string) => isolated ? path : posix.normalize(path);
    const leaks: Leak[] = [];
    const hits = new Map<string, number>();
    for (const line of decode(result.stdout).split("\n").filter(Boolean)) {
      const [, blob, repository] = /^g (\w+) (.*)/.exec(line) ?? [];
      const trace = traces.find((trace) => trace.blob === blob);
      if (trace) leaks.push({ what: trace.what, place: `the git objects of ${shown(repository)}` });
      else hits.set(line.slice(2), (hits.get(line.slice(2)) ?? 0) + (line[0] === "t" ? 2 : 1));
    }
    const candidates = [...hits].sort((a, b) => b[1] - a[1]).slice(0, MOST_CANDIDATES);
    for (const [path] of candidates) {
      const own = posix.relative(workspace.dir, posix.resolve(workspace.dir, path));
      const content = prepared.start.files.has(own)
        ? await prepared.start.read(own)
        : await workspace.readFile(path);
      for (const { what, isIn } of content ? traces : []) {
        if (isIn(path, content!)) leaks.push({ what, place: shown(path) });
      }
    }
    const why = result.timedOut
      ? `it took more than ${SEARCH_SECONDS} s`
      : "the image has no find or no grep";
    const failed = result.timedOut || result.exitCode === 127;
    return { leaks, incomplete: failed ? `the search for the answer is incomplete: ${why}` : undefined };
  });
}
