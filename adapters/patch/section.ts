/** A parsed patch. Contents are latin1 strings, in which every byte is one character and survives. */

/** A patch that is malformed or does not fit. It is data, not a failure of the harness, and so is no `Fault`. */
export class Rejection extends Error {}

export interface Hunk {
  /** How many lines of the file come before it, according to its header. */
  start: number;
  /** Its lines, each with its sign and its line feed. */
  body: string;
  /** Whether the body has changes beyond what the header counts. */
  miscounted: boolean;
  /** Whether its last, blank lines of context are only assumed, since the patch ends without them. */
  padded?: boolean;
}

export interface BinaryHunk {
  kind: "literal" | "delta";
  /** Once inflated. */
  size: number;
  /** Lines of base 85. */
  data: string;
}

export interface Names {
  path: string;
  /** The old name, where it differs though nothing is renamed, as in `diff -u f f.new`. */
  otherPath?: string;
  /** Whether the first folder may be a prefix like git's `a/`, which only the repository's files can tell. */
  mayHavePrefix?: boolean;
}

/** What a patch says about one file. */
export interface Section extends Names {
  action: "edit" | "create" | "delete" | "rename" | "copy";
  /** Of a rename or a copy. */
  source?: string;
  /** As git spells it. */
  newMode?: string;
  /** git's ids of the content before and after, often abbreviated. */
  ids?: { before: string; after: string };
  hunks: Hunk[];
  /** A stub says that the file differs, and not how. */
  binary?: BinaryHunk | "stub";
  /** Why the section stands for a change that no patch can carry out. */
  hollow?: string;
  /** Which mail or commit of a series it belongs to. */
  commit: number;
}
