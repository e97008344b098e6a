import type { ExtractContext, Extractor, PluginFactory } from "../../core/plugin.ts";
import { type Found, underDeclaredIds } from "./ids.ts";
import { readCargo } from "./cargo.ts";
import { readGoTest } from "./go.ts";
import { readJest } from "./jest.ts";
import { readJunit } from "./junit.ts";
import { regexExtractor } from "./regex.ts";
import { scriptExtractor } from "./script.ts";
import { readUnittest } from "./unittest.ts";

function format(
  description: string,
  read: (context: ExtractContext) => Found[] | Promise<Found[]>,
): Extractor {
  return { description, extract: async (context) => underDeclaredIds(await read(context), context.declared) };
}

const plugin: PluginFactory = (host) => ({
  apiVersion: 1,
  name: "extractors",
  version: host.version,
  extractors: {
    "junit": format("JUnit XML from pytest, node:test, Maven Surefire and others", readJunit),
    "unittest": format("The output of `python -m unittest -v`", readUnittest),
    "jest": format("The report of `jest --json`", readJest),
    "vitest": format("The report of `vitest --reporter=json`", readJest),
    "go-test": format("The events of `go test -json`", readGoTest),
    "cargo": format("The output of `cargo test`", readCargo),
    "script": scriptExtractor(host),
    "regex": regexExtractor(host),
  },
});

export default plugin;
