/** Finds what the hidden tests need that is new in the fix: nobody could guess it, so the prompt has to say it. */
import { posix } from "node:path";
import type { Changes, FileSet } from "../../core/files/file_set.ts";
import { type ChangedText, changedText, codeOf, hiddenTexts } from "../../core/flags/lines.ts";
import { type Declaration, declarationsIn, wordsIn } from "../../core/grading/languages/declarations.ts";
import { languageOf, type Source, sourceOf, textIn } from "../../core/grading/languages/mod.ts";
import { isFunction } from "../../core/grading/languages/syntax.ts";
import { CODE, mentions } from "../../core/grading/sides.ts";
import { looksLikeTest } from "../../core/grading/test_files.ts";
import { decode } from "../../core/text.ts";
import { parse } from "../syntax/tree_sitter.ts";

const LONGEST_DOCUMENTATION_LINES = 60;
const SHORTEST_MESSAGE = 8;
const STRING = /"((?:\\.|[^\\"\n])*)"|'((?:\\.|[^\\'\n])*)'|`([^`\n]*)`|(?<=[(,] *)\/((?:\\.|[^\\/\n])+)\//g;
const PLACEHOLDER = /\$?\{[^{}]*\}|%[-+#\d.]*[a-zA-Z]|\\[nrt]/;

export interface Sides {
  start: FileSet;
  hidden: FileSet;
  fix: Changes;
}

export interface Definition {
  path: string;
  name: string;
  /** The signature, with its documentation. */
  text: string;
  documentation: string;
}

export interface Needs {
  definitions: Definition[];
  /** Options, attributes, keys and kinds of error. */
  names: string[];
  /** As the fix writes them. */
  messages: string[];
}

const addedCode = (file: ChangedText) =>
  codeOf(file).filter(({ isAdded }) => isAdded).map(({ text }) => text).join(
    "\n",
  );

const stringsIn = (code: string) =>
  [...code.matchAll(STRING)].map((match) => match.slice(1).find(Boolean) ?? "");

function ownerOf({ node }: Declaration): string {
  const owner = node.ancestors().find(({ type }) =>
    /^(class_\w+|impl_item|(struct|enum|trait)_item|type_spec|(enum|interface|record)_declaration)$/.test(
      type,
    )
  );
  return (owner?.child("name") ?? owner?.child("type"))?.text ?? "";
}

/** Up to the body. Of a constant it is only the name and type, since the value may be the answer. */
function signatureOf({ node, whole }: Declaration, { text }: Source): string {
  const isData = !isFunction(node) &&
    /^(type_spec|struct_item|enum_item|interface_declaration|type_alias_declaration|enum_declaration)$/.test(
      node.type,
    );
  const end = isData
    ? whole.end
    : (node.child("body") ?? node.child("value") ?? node.child("right"))?.start ?? whole.end;
  const indent = text.slice(text.lastIndexOf("\n", whole.start) + 1, whole.start).replace(/\S.*/, "");
  return text.slice(whole.start, end).replace(/\n\s*#.*/g, "").trimEnd().replace(/\s*=$/, "").replaceAll(
    `\n${indent}`,
    "\n",
  );
}

function documented(each: Declaration, source: Source): Pick<Definition, "text" | "documentation"> {
  const signature = signatureOf(each, source);
  const first = each.node.child("body")?.children[0];
  const docstring = source.path.endsWith(".py") && first?.children[0]?.type === "string" ? first.text : "";
  const above = source.text.slice(0, source.text.lastIndexOf("\n", each.whole.start) + 1).split("\n").slice(
    0,
    -1,
  );
  const comment = above.slice(above.findLastIndex((line) => !/^\s*(\/\/|\/\*|\*|#\[)/.test(line)) + 1).map((
    line,
  ) => line.trim());
  const cut = (lines: string[]) => lines.slice(0, LONGEST_DOCUMENTATION_LINES).join("\n");
  return docstring
    ? { text: `${signature}\n    ${cut(docstring.split("\n"))}`, documentation: docstring }
    : { text: [cut(comment), signature].filter(Boolean).join("\n"), documentation: comment.join("\n") };
}

/** What a file declares anew or with another signature, if the tests name it. */
async function definitionsIn(
  path: string,
  before: string | undefined,
  after: string,
  used: Set<string>,
): Promise<Definition[]> {
  const [old, now] = [await sourceOf(parse, path, before), await sourceOf(parse, path, after)];
  if (!now) return [];
  const keyOf = (each: Declaration, source: Source) => {
    const { name, node } = each;
    const shape = isFunction(node)
      ? [node.child("receiver"), node.child("parameters"), node.child("result")]
      : [];
    // Annotations do not change how a Python function is called.
    const text = shape.map((part) =>
      path.endsWith(".py")
        ? part?.children.map((each) =>
          (each.child("name") ?? each.children[0] ?? each).text + (each.child("value")?.text ?? "")
        )
        : part?.text.replace(/\s+/g, "")
    );
    return `${source.path} ${ownerOf(each)}.${name} ${text}`;
  };
  const known = new Set(old && declarationsIn(old.root).map((each) => keyOf(each, old)));
  const fresh = declarationsIn(now.root).filter((each) => !known.has(keyOf(each, now)));
  // A class is called by its own name, and not by its constructor's.
  const isUsed = (each: Declaration) =>
    used.has(/^(__init__|__new__|constructor)$/.test(each.name) ? ownerOf(each) : each.name);
  const inTests = /#\[cfg\(test\)\]/.exec(after)?.index ?? Infinity;
  return fresh.filter((each) => isUsed(each) && each.node.start < inTests).map((each) => ({
    path,
    name: [ownerOf(each), each.name].filter(Boolean).join("."),
    ...documented(each, now),
  }));
}

/** The texts of the fix that have a fixed part which the tests expect. */
function sharedMessages(fixCode: string, testCode: string, isKnown: (text: string) => boolean): string[] {
  const plain = (text: string) => text.replace(/\\(\W)/g, "$1");
  const expected = stringsIn(testCode).map(plain);
  const patterns = expected.flatMap((text) => text.split(/\.[*+]|[\^$]/)).map((part) => part.trim()).filter((
    part,
  ) => part.length >= SHORTEST_MESSAGE);
  return stringsIn(fixCode).filter((message) =>
    message.split(PLACEHOLDER).map((part) => plain(part).trim()).some((part) => {
      if (part.length < SHORTEST_MESSAGE || !/\w \w|\w: /.test(part)) return false;
      const shared = expected.some((text) => text.includes(part))
        ? part
        : patterns.find((pattern) => part.includes(pattern));
      return shared !== undefined && !isKnown(shared);
    })
  );
}

export async function needsOf({ start, hidden, fix }: Sides, prompt: string): Promise<Needs> {
  const testCode = (await hiddenTexts({ start, hidden })).map(addedCode).join("\n");
  const used = wordsIn(testCode);

  const definitions: Definition[] = [];
  const fixParts: string[] = [];
  const newModules: string[] = [];
  for (const [path, entry] of fix) {
    if (!entry || !CODE.test(path) || /^(docs?|examples?|benches|bench\w*)\//.test(path)) continue;
    const [before, after] = [await textIn(start, path), decode(entry.content)];
    fixParts.push(addedCode(changedText(path, before ?? "", after.split(/^#\[cfg\(test\)\]/m)[0])));
    if (languageOf(path)) definitions.push(...await definitionsIn(path, before, after, used));
    if (before === undefined && used.has(posix.parse(path).name)) newModules.push(path);
  }
  const fixCode = fixParts.join("\n");

  const program: string[] = [];
  for (const path of start.files.keys()) {
    if (CODE.test(path) && !looksLikeTest(path)) program.push(await textIn(start, path) ?? "");
  }
  const told = [prompt, ...definitions.map(({ text }) => text)].join("\n");
  const isKnown = (text: string) => told.includes(text) || program.some((file) => file.includes(text));

  // What a test only names for itself, such as a variable, is no matter for the solver.
  const asked = testCode.match(
    /(?<=\.|::)[A-Za-z_]\w*|(?<=(?:^|[(,{])\s*)[A-Za-z_]\w*(?==[^=]|: )|(?<=["'])-{0,2}[A-Za-z_][\w-]*(?=["'=])|\b\w+(?:Error|Exception|Warning)\b/gm,
  ) ?? [];
  const names = [...new Set(asked)].filter((name) =>
    name.length > 2 && mentions(fixCode, name) && !mentions(told, name)
  )
    .filter((name) =>
      /(Error|Exception|Warning)$/.test(name) || !program.some((file) => mentions(file, name))
    );
  return {
    definitions,
    names: [
      ...newModules.filter((path) => !told.includes(path) && !definitions.some((each) => each.path === path)),
      ...names,
    ],
    messages: [...new Set(sharedMessages(fixCode, testCode, isKnown))],
  };
}

/** Empty if nothing is needed. */
export function interfaceSection({ definitions, names, messages }: Needs): string {
  const fenced = (text: string) => {
    const fence = text.includes("```") ? "````" : "```";
    return `${fence}\n${text}\n${fence}`;
  };
  const parts = [
    ...definitions.map(({ path, name, text }) => `\`${name}\`, in \`${path}\`:\n\n${fenced(text)}`),
    ...names.length
      ? [`The tests also rely on these names: ${names.map((name) => `\`${name}\``).join(", ")}.`]
      : [],
    ...messages.length
      ? [`The tests expect these texts, with any placeholders filled in:\n\n${fenced(messages.join("\n"))}`]
      : [],
  ];
  return parts.length ? `\n## Interface\n\n${parts.join("\n\n")}\n` : "";
}
