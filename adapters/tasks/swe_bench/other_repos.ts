/**
 * How Multilingual's repositories are tested, for rows that have no `eval_script`. The harness keeps a command for
 * each instance, which no column gives away. These commands run the same runner on the files and tests that the
 * row names.
 */
import { posix } from "node:path";
import { shellLine } from "../../formats/shell_line.ts";
import type { Steps } from "./script.ts";

export interface Instance {
  /** The number of its pull request. */
  number: number;
  /** The files of the test patch. */
  files: string[];
  ids: string[];
}

type Repository = (instance: Instance) => Partial<Steps> & Pick<Steps, "tests"> & { parser: string };

const unique = (items: (string | undefined)[]) => [...new Set(items)].filter((item) => item !== undefined);
const shellQuoted = (word: string) => shellLine([word]);
const matching = (files: string[], pattern: RegExp) => files.filter((file) => pattern.test(file));
const captured = (texts: string[], pattern: RegExp) => unique(texts.map((text) => pattern.exec(text)?.[1]));
const anyOf = (texts: string[]) =>
  texts.map((text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("|");

/** A test may lie in a package that the patch gives only data to, so the packages are found by the tests' names. */
const go: Repository = ({ ids }) => {
  const names = anyOf(unique(ids.map((id) => id.split("/")[0])));
  const files = `grep -rlE --include='*_test.go' ${shellQuoted(`^func (${names})\\(`)} .`;
  return {
    parser: "gotest",
    tests: [`go test -v -run ${shellQuoted(`^(${names})$`)} $(${files} | xargs -n1 dirname | sort -u)`],
  };
};

/** libtest takes several names, and a target that has none of them runs nothing. */
const cargo =
  (select: (files: string[]) => string, flags = "-Awarnings"): Repository => ({ files, ids }) => ({
    parser: "cargo",
    tests: [
      `RUSTFLAGS=${shellQuoted(flags)} cargo test ${select(files)} --no-fail-fast -- --exact ${
        shellLine(ids)
      }`,
    ],
  });
const crates = (files: string[]) => captured(files, /^crates\/([^/]+)\//).map((name) => `--package ${name}`);
const tokio = (files: string[]) =>
  matching(files, /^[^/]+\/tests\/[^/]+\.rs$/)
    .map((file) => `--package ${file.split("/")[0]} --test ${posix.parse(file).name}`).join(" ");

/** Maven names no test that passes, so each is run alone. */
function maven(program: string, { files, ids }: Instance): { modules: string; tests: string[] } {
  const moduleOf = (id: string) => {
    const file = `/${id.split("#")[0].replaceAll(".", "/")}.java`;
    return captured([...files.filter((path) => path.endsWith(file)), ...files], /^(.+?)\/src\/test\//)[0];
  };
  return {
    modules: unique(ids.map(moduleOf)).join(","),
    tests: ids.map((id) => `${program} test -B -pl ${moduleOf(id)} -Dtest=${shellQuoted(id)}`),
  };
}
const mavenDaemon: Repository = (instance) => ({ parser: "maven", tests: maven("mvnd", instance).tests });

const gradle: Repository = ({ ids }) => ({
  parser: "gradle_custom",
  tests: [
    `./gradlew test ${
      captured(ids, /^([\w.$]+) > /).map((name) => `--tests ${shellQuoted(name)}`).join(" ")
    }`,
  ],
});

/** Where the patch changes only data, the test class is found from the title that its ids begin with. */
const phpunit: Repository = ({ files, ids }) => {
  const changed = matching(files, /Test\.php$/).map(shellQuoted);
  const found = captured(ids, /^([\w ]+) > /).map((title) =>
    `$(find tests -name ${title.replaceAll(" ", "")}Test.php)`
  );
  return {
    parser: "phpunit",
    tests: (changed.length ? changed : found).map((file) =>
      `vendor/bin/phpunit --testdox --colors=never ${file}`
    ),
  };
};

/** The harness reads one run of Karma, so one file is run: that named for the first test's suite, or the first. */
const karma: Repository = ({ files, ids }) => {
  const tests = matching(files, /\.test\.jsx?$/);
  const file = tests.find((file) => file.includes(`/${ids[0].split(" > ")[0]}.test.`)) ?? tests[0] ?? "";
  const command = "COVERAGE=false BABEL_NO_MODULES=true npx karma start karma.conf.js --single-run";
  return { parser: "karma", tests: [`${command} --grep=${shellQuoted(file)}`] };
};

const testUnit: Repository = ({ files }) => ({
  parser: "ruby_unit",
  tests: matching(files, /\/test_[^/]*\.rb$/).map((file) => `bundle exec ruby ${shellLine([file])} -v`),
});

/** Failures are printed last, so that a namesake which passes cannot hide one. */
const rspec = (id: string): Repository => ({ files }) => ({
  parser: "rspec_transformed_json",
  setUp: ["export FASTLANE_SKIP_UPDATE_CHECK=1"],
  tests: [
    `bundle exec rspec ${
      shellLine(matching(files, /_spec\.rb$/).map((file) => `./${file}`))
    } --no-color --format json | ` +
    `sed -n '/^{/,$p' | jq -r '.examples | sort_by(.status == "failed")[] | "${id} - \\(.status)"'`,
  ],
});

const redis: Repository = ({ files }) => ({
  parser: "redis",
  setUp: ["make distclean", "make"],
  tests: [
    `TERM=dumb ./runtest --durable ${
      captured(files, /^tests\/((?:unit|integration)\/.*)\.tcl$/).map((name) =>
        `--single ${shellLine([name])}`
      ).join(" ")
    }`,
  ],
});

/** A fixture of Babel's is run by the tests of its package. */
const babelTests = (files: string[]) =>
  unique(files.map((file) => /^(packages\/[^/]+)\/test\/fixtures\//.exec(file)?.[1] ?? file));

const JEST_LINES = `'.testResults[].assertionResults[] | "[\\(.status | ascii_upcase)] ` +
  `\\(.ancestorTitles + [.title] | join(" > "))"'`;

const REPOSITORIES: Record<string, Repository> = {
  "caddyserver/caddy gin-gonic/gin gohugoio/hugo hashicorp/terraform prometheus/prometheus": go,
  "astral-sh/ruff": cargo((files) => `${crates(files).join(" ")} --lib`, ""),
  "burntsushi/ripgrep": cargo(() => "--package ripgrep --test integration"),
  "sharkdp/bat": cargo(() => "--package bat --test integration_tests"),
  "tokio-rs/axum": cargo(() => "--package axum --lib"),
  "tokio-rs/tokio": cargo((files) => `${tokio(files)} --features full`, "-Awarnings --cfg tokio_unstable"),
  "uutils/coreutils": cargo(() => "--tests", ""),
  "nushell/nushell": (instance) => ({
    ...cargo((files) => ["--package nu", ...crates(files), "--tests"].join(" "), "")(instance),
    setUp: ["cargo build"],
  }),
  "apache/druid google/gson": mavenDaemon,
  "javaparser/javaparser": (instance) => {
    const { modules, tests } = maven("./mvnw", instance);
    return { parser: "maven", setUp: [`./mvnw clean install -B -pl ${modules} -DskipTests -am`], tests };
  },
  "apache/lucene reactivex/rxjava": gradle,
  "projectlombok/lombok": () => ({
    parser: "ant",
    setUp: ["ant test.compile"],
    tests: ["ant test.instance"],
  }),
  "briannesbitt/carbon laravel/framework php-cs-fixer/php-cs-fixer phpoffice/phpspreadsheet": phpunit,
  "faker-ruby/faker fluent/fluentd": testUnit,
  "fastlane/fastlane": rspec("\\(.description) - \\(.id)"),
  "jordansissel/fpm rubocop/rubocop": rspec("\\(.description)"),
  "jekyll/jekyll": ({ files, ids }) => {
    const scenarios = captured(ids, /^(features\/\S+:\d+)/);
    return {
      parser: "jekyll",
      tests: scenarios.length
        ? [`bundle exec cucumber --publish-quiet --format progress --no-color ${shellLine(scenarios)}`]
        : matching(files, /^test\/test_.*\.rb$/).map((file) =>
          `bundle exec ruby -I test ${shellLine([file])} -v`
        ),
    };
  },
  "redis/redis valkey-io/valkey": redis,
  "jqlang/jq": () => ({
    parser: "jq",
    setUp: [
      ...["autoreconf -fi", "./configure --with-oniguruma=builtin", "make clean"],
      ...["touch src/parser.y src/lexer.l", "make -j$(nproc)"],
    ],
    tests: ["make check"],
  }),
  "fmtlib/fmt": ({ files }) => {
    const targets = captured(files, /^test\/([\w-]+-test)\.cc$/);
    return {
      parser: "googletest",
      setUp: [
        "cmake -B build -S .",
        `cmake --build build --parallel $(nproc) --target ${shellLine(targets)}`,
      ],
      tests: [`ctest --test-dir build -V -R ${shellQuoted(`^(${targets.join("|")})$`)}`],
    };
  },
  "nlohmann/json": ({ files }) => {
    const target = `test-${captured(files, /unit-(\w+)\.cpp$/)[0]}_cpp11`;
    return {
      parser: "doctest",
      setUp: ["cmake -B build -S .", `cmake --build build --target ${target}`],
      tests: [`./build/tests/${target} -s -r=xml`],
    };
  },
  "micropython/micropython": ({ ids }) => ({
    parser: "micropython_test",
    setUp: ["source ./tools/ci.sh", "ci_unix_build_helper VARIANT=standard"],
    tests: [
      "cd tests",
      "MICROPY_CPYTHON3=python3 MICROPY_MICROPYTHON=../ports/unix/build-standard/micropython " +
      `./run-tests.py ${shellLine(ids)}`,
    ],
  }),
  "axios/axios": ({ files, ids }) => ({
    parser: "tap",
    tests: [
      `npx mocha -R tap --exit ${shellLine(matching(files, /^test\/unit\/.*\.js$/))} -g ${
        shellQuoted(anyOf(ids))
      }`,
    ],
  }),
  "babel/babel": ({ files }) => ({
    parser: "jest",
    setUp: ["make build"],
    tests: [`yarn jest ${shellLine(babelTests(files))} --verbose`],
  }),
  "facebook/docusaurus": ({ files }) => ({
    parser: "jest",
    tests: [`yarn test ${shellLine(captured(files, /([^/]+\.test\.[jt]sx?)(?:\.snap)?$/))} --verbose`],
  }),
  "immutable-js/immutable-js": ({ number, files }) => {
    const jest = `npx jest ${shellLine(matching(files, /^__tests__\//))}`;
    const test = number === 2005 ? `${jest} --silent --json | jq -r ${JEST_LINES}` : `${jest} --verbose`;
    return { parser: "immutable_js", setUp: ["npm run build"], tests: [test] };
  },
  "mrdoob/three.js": ({ files }) => ({
    parser: "tap",
    tests: [`npx qunit ${shellLine(matching(files, /\.tests\.js$/))}`],
  }),
  "preactjs/preact": karma,
  "vuejs/core": ({ ids }) => ({
    parser: "vitest",
    setUp: ids.some((id) => id.includes("compiler-sfc")) ? ["pnpm run build compiler-sfc"] : [],
    tests: [`pnpm run test ${shellLine(captured(ids, /^(\S+) > /))} --no-watch --reporter=verbose`],
  }),
};

/** Nothing for a repository that is not one of them. */
export function derivedSteps(repo: string, instance: Instance): Steps & { parser: string } | undefined {
  const known = Object.entries(REPOSITORIES).find(([names]) => names.split(" ").includes(repo.toLowerCase()));
  return known && { setUp: [], ...known[1](instance) };
}
