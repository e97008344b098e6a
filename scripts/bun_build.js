// Runs under Bun, for scripts/compile.ts.
const { entry, outfile, outdir, buildHash, target, executablePath, bytecodeOrder } = JSON.parse(
  process.argv[2],
);

/** Most commands are over before compiling their start-up code would pay, so the JIT holds back at first. */
const RELUCTANT_JIT = 10_000;
const RESTORE_JIT = "setTimeout(() => Bun.unsafe.setJITPolicy(1), 50).unref();";

/**
 * Loading these three built-in modules is an eighth of a short command's time, and what starts with every command
 * needs almost nothing of them. If an import is ever spelt otherwise, it stays, and costs only that time.
 */
const AT_START = /\/(core\/json\.ts|plugins\/mock\/mod\.ts|commander\/lib\/(command|help)\.js)$/;
const LIGHTER = new Map([
  ['import { createHash } from "node:crypto";', "const createHash = (name) => new Bun.CryptoHasher(name);"],
  [
    "import { stripVTControlCharacters } from 'node:util';",
    "const stripVTControlCharacters = Bun.stripANSI;",
  ],
  // Only for commands that are programs of their own, and proctor has none.
  ["import childProcess from 'node:child_process';", "const childProcess = {};"],
]);

const quickStart = {
  name: "quick start",
  setup(build) {
    build.onLoad({ filter: /\/main\.ts$/ }, async ({ path }) => ({
      contents: RESTORE_JIT + await Bun.file(path).text(),
      loader: "ts",
    }));
    build.onLoad({ filter: AT_START }, async ({ path, loader }) => ({
      contents: (await Bun.file(path).text()).replace(/^import .*/gm, (line) => LIGHTER.get(line) ?? line),
      loader,
    }));
  },
};

const packages = {
  name: "packages",
  setup(build) {
    // The build for Node cannot be tree-shaken, and prints to stdout when LOG_TOKENS or LOG_STREAM is set.
    build.onResolve({ filter: /^yaml$/ }, () => ({
      path: Bun.resolveSync("../node_modules/yaml/browser/dist/index.js", import.meta.dir),
    }));
    build.onLoad({ filter: /\/wasm_files\.ts$/ }, async ({ path }) => ({
      contents: 'import { fileURLToPath } from "node:url";\n' + (await Bun.file(path).text())
        .replace(/located\((".*")\)/g, "fileURLToPath(new URL(require($1), import.meta.url))"),
      loader: "ts",
    }));
    // Bun's stand-in for ws cannot show the reply that refused a connection.
    build.onResolve({ filter: /^ws$/ }, () => ({
      path: Bun.resolveSync("../node_modules/ws/wrapper.mjs", import.meta.dir),
    }));
    // Of the Kubernetes client, only the reader of kubeconfig files is used, and not the code for each kind of object.
    build.onLoad({ filter: /client-node\/dist\/gen\/index\.js$/ }, () => ({
      contents: "export let createConfiguration, ServerConfiguration;",
      loader: "js",
    }));
    // docker-modem loads ssh2 at once, and proctor never uses it: ssh:// goes through the user's own ssh.
    build.onResolve({ filter: /^ssh2$/ }, ({ path }) => ({ path, namespace: "empty" }));
    build.onLoad(
      { filter: /./, namespace: "empty" },
      () => ({ contents: "module.exports = {};", loader: "js" }),
    );
  },
};

const define = { PROCTOR_BUILD_HASH: JSON.stringify(buildHash) };
const binary = {
  minify: true,
  bytecode: true,
  define,
  compile: {
    outfile,
    ...target && { target, executablePath },
    // Otherwise the folder that the binary is run in would configure it.
    autoloadDotenv: false,
    autoloadBunfig: false,
    // An outside plugin's node_modules cannot be resolved without this.
    autoloadPackageJson: true,
    jitPolicy: RELUCTANT_JIT,
    bytecodeOrder,
  },
  plugins: [quickStart, packages],
};
const library = {
  outdir,
  target: "node",
  // The package's command is the binary, so the modules for Node hold no command line.
  define: { ...define, "import.meta.main": "false" },
  minify: { syntax: true },
  plugins: [packages],
};

await Bun.build({
  entrypoints: [entry],
  splitting: true,
  format: "esm",
  loader: { ".wasm": "file" },
  ...outdir ? library : binary,
});
