/**
 * Finds the assertions of a test that compare a result with an expected value. Only those count that cannot hold
 * for two different expected values: equality, and the presence of a text.
 */
import {
  type Call,
  callOf,
  isFunction,
  operandsOf,
  operatorOf,
  type SyntaxNode,
  unwrapped,
} from "../languages/syntax.ts";

export interface Comparison {
  /** The assertion. */
  statement: SyntaxNode;
  expected: SyntaxNode;
  /** The number or string in `expected` that is best changed. */
  literal?: SyntaxNode;
  /** Whether the compiler lets a value of another type stand for `expected`. */
  anyType: boolean;
}

type Found = Omit<Comparison, "statement">;

const NUMBER = /^(integer|float|number|(int|float|integer|decimal_integer|decimal_floating_point)_literal)$/;
const STRING = /^((template_)?string|(interpreted_|raw_)?string_literal)$/;
const CONTAINER =
  /^(list|tuple|set|dictionary|pair|array|object|concatenated_string|keyword_argument|literal_(value|element)|keyed_element|composite_literal|field_initializer(_list)?|array_initializer|(parenthesized|unary|array|tuple|struct|reference|array_creation|as|cast)_(expression|operator))$/;
/** Calls that only build a value. In Go any exported function has a capital, so there it tells nothing. */
const BUILDER =
  /^(approx|new|from|of|asList|singletonList|valueOf|is|equalTo|(u?int|float)\d*|set|frozenset|dict)$/;
const CONVERSION = /^(to_string|to_owned|to_vec|into)$/;

const EXPECTED_NAME = /(^|[._\W])(want|exp|Want|Exp)\w*\)?$|[a-z](Want|Expected)\w*$|(^|\W)out(put)?$/;
const OPPOSITE =
  /not|Not|_ne$|[lL]ess|[gG]reater|[lL]east|[mM]ost|[aA]bove|[bB]elow|[wW]ithin|[bB]etween|[sS]napshot/;
const EQUALITY = /[eE]qual|EQUAL|(^|_)eql?$|[cC]lose$|^(assertIs|assertSame|is|same|Diff)$/;
const MATCHER =
  /^(toBe|toBeCloseTo|toMatchObject|toHaveLength|toHaveBeenCalled(With|Times)|hasSize|containsExactly)$/;
const TEXT_PRESENCE =
  /^(assert(Regex|Contains|(Raises|Warns)(Regexp?|Message))|raises|warns|to(Contain|Match|Throw(Error)?)|(Error)?Contains|contains|includes?|match|throw|hasMessage\w*|(starts|ends)_?[wW]ith|Has(Prefix|Suffix))$/;
/** A function of two values that says whether they are alike. */
const LIKENESS = /equal|same|equiv|close|approx|matches/i;
const TRUTH = /^(assert_?|ok|assertTrue|True)$/;
const HELPER = /^_?(assert|check|verify|expect)/i;
const GO_FAILURE = /^(Error|Fatal|Fail)(f|Now)?$/;

function literalIn(node: SyntaxNode, throughCalls: boolean): SyntaxNode | undefined {
  if (STRING.test(node.type)) return node;
  if (NUMBER.test(node.type)) {
    return /^(0|[1-9]\d*)(\.\d+)?([lfdn]|_?[iuf]\w+)?$/i.test(node.text) ? node : undefined;
  }
  if (CONTAINER.test(node.type)) {
    return node.children.filter(({ field }) => field !== "type" && field !== "key")
      .map((child) => literalIn(child, throughCalls)).findLast(Boolean);
  }
  const call = throughCalls ? callOf(node) : undefined;
  if (call?.receiver && CONVERSION.test(call.name)) return literalIn(call.receiver, true);
  const isGo = node.ancestors().at(-1)!.children[0]?.type === "package_clause";
  const builds = call && (BUILDER.test(call.name) || (/^[A-Z]/.test(call.name) && !isGo));
  return builds && call.args[0] ? literalIn(call.args[0], true) : undefined;
}

/** Of the two sides of an equality, the one that the test supplies. `sides` starts with the usual one. */
function expectedOf(sides: SyntaxNode[], anyType: boolean): Found[] {
  const likelihood = (side: SyntaxNode) =>
    literalIn(side, false)
      ? 4
      : EXPECTED_NAME.test(side.text)
      ? 3
      : literalIn(side, true)
      ? 2
      : callOf(side)
      ? 0
      : 1;
  const [best] = sides.toSorted((a, b) => likelihood(b) - likelihood(a));
  const expected = best?.type === "keyword_argument" ? best.child("value")! : best;
  return expected ? [{ expected, literal: literalIn(expected, true), anyType }] : [];
}

/** A pattern with alternatives could still match once a word is added to the last. */
function textOf(candidates: SyntaxNode[]): Found[] {
  const expected = candidates.map((node) => node.child("value") ?? node).find(({ type }) =>
    STRING.test(type)
  );
  return expected && !expected.text.includes("|") ? [{ expected, literal: expected, anyType: false }] : [];
}

function inCall({ name, callee, args: given, receiver }: Call, helpers?: Set<string>): Found[] {
  if (OPPOSITE.test(name) || /\.not\b/.test(callee)) return [];
  const args = given.filter(({ text }, at) => at > 0 || !/^(t|tb)$/.test(text) || given.length < 3);
  if (TRUTH.test(name)) return args.slice(0, 2).flatMap((condition) => inCondition(condition, true));
  if (name === "assertIn") return textOf(args.slice(0, 1));
  if (TEXT_PRESENCE.test(name)) return textOf(args.length === 1 ? args : args.slice(1, 2));
  const anyType = /^(DeepEqual|Diff|assertEquals)$/.test(name) ||
    /^(assert|require|cmp)\.Equal$/.test(callee);
  if (args.length === 1 && (MATCHER.test(name) || EQUALITY.test(name))) {
    return expectedOf(
      receiver && /^[eE]quals?$/.test(name) && !callee.includes("(") ? [args[0], receiver] : args,
      anyType,
    );
  }
  if (args.length < 2) return [];
  if (MATCHER.test(name) || name === "closeTo") return expectedOf(args.slice(0, 1), false);
  // JUnit, testify and go-cmp take the expected value first.
  const expectedFirst = /^(assert\w*Equals|Equal\w*|Diff)$/.test(name);
  if (EQUALITY.test(name)) return expectedOf(expectedFirst ? args.slice(0, 2) : [args[1], args[0]], anyType);
  if (!HELPER.test(name) && !helpers?.has(name)) return [];
  const last = args.findLast(({ text }) => /^(want|exp)/.test(text)) ??
    args.findLast(({ type }) => type !== "keyword_argument");
  return last && (literalIn(last, true) || /want|exp/i.test(last.text)) ? expectedOf([last], false) : [];
}

/** The comparisons that must all hold if the condition is to have this value. */
function inCondition(given: SyntaxNode, value: boolean): Found[] {
  const condition = unwrapped(given);
  const [operator, operands] = [operatorOf(condition) ?? "", operandsOf(condition)];
  if ((value ? ["and", "&&"] : ["||"]).includes(operator)) {
    return operands.flatMap((operand) => inCondition(operand, value));
  }
  if (operator === "!" && !value) return inCondition(operands[0], true);
  if (operands.length === 2 && (value ? /^===?$/ : /^!=$/).test(operator)) {
    return expectedOf(operands.toReversed(), false);
  }
  if (operator === "in" && value) return textOf(operands.slice(0, 1));
  const call = value ? callOf(condition) : undefined;
  if (!call || OPPOSITE.test(call.name)) return [];
  const [actual, expected] = call.args;
  if (expected && LIKENESS.test(call.name)) {
    // Between two values that the test supplies, it is the program's own judgement that is under test.
    return literalIn(actual, true) && literalIn(expected, true)
      ? []
      : expectedOf([expected, actual], call.name === "DeepEqual");
  }
  return HELPER.test(call.name) ? [] : inCall(call);
}

function inStatement(statement: SyntaxNode, helpers: Set<string>): Found[] {
  const { type, children: [first] } = statement;
  if (type === "assert_statement") return inCondition(first, true);
  if (type === "with_statement") {
    return first.children.flatMap((item) => {
      const value = item.child("value") ?? item;
      const call = callOf(value.type === "as_pattern" ? value.children[0] : value);
      return call && TEXT_PRESENCE.test(call.name) ? inCall(call) : [];
    });
  }
  if (type === "if_statement") {
    const reported = statement.child("consequence")?.below((node) =>
      /^(statement_list|expression_statement)$/.test(node.type)
    );
    if (!reported?.some((node) => GO_FAILURE.test(callOf(node)?.name ?? ""))) return [];
    const diff = statement.child("initializer")?.below().map(callOf).find((call) => call?.name === "Diff");
    return diff ? inCall(diff) : inCondition(statement.child("condition")!, false);
  }
  const call = callOf(unwrapped(statement));
  return call ? inCall(call, helpers) : [];
}

/** A statement, or an expression in the place of one: the body of an arrow function, or the end of a Rust block. */
function standsAlone({ type, field, parent }: SyntaxNode): boolean {
  return /^(assert|with|if|expression)_statement$/.test(type) ||
    (type === "call_expression" &&
      (parent!.type === "block" || (field === "body" && parent!.type === "arrow_function")));
}

/** `helpers` are the project's own assertions. */
export function comparisonsIn(body: SyntaxNode, helpers: Set<string>): Comparison[] {
  // Rust's closures and inner functions cannot count what they checked.
  const isOpen = (node: SyntaxNode) =>
    !isFunction(node) || !/^(closure_expression|function_item)$/.test(node.type);
  return [body, ...body.below(isOpen)].filter(standsAlone).flatMap((statement) =>
    inStatement(statement, helpers).slice(0, 1).map((found) => ({ ...found, statement }))
  );
}
