// Runs under Bun, for scripts/compile.ts.
const { entry, outfile, buildHash, target, executablePath } = JSON.parse(process.argv[2]);

await Bun.build({
  entrypoints: [entry],
  minify: true,
  bytecode: true,
  splitting: true,
  format: "esm",
  define: { PROCTOR_BUILD_HASH: JSON.stringify(buildHash) },
  compile: {
    outfile,
    ...target && { target, executablePath },
    // Otherwise the folder that the binary is run in would configure it.
    autoloadDotenv: false,
    autoloadBunfig: false,
    // An outside plugin's node_modules cannot be resolved without this.
    autoloadPackageJson: true,
  },
  plugins: [{
    // docker-modem loads ssh2 at once, and proctor never uses it: ssh:// goes through the user's own ssh.
    name: "without-ssh2",
    setup(build) {
      build.onResolve({ filter: /^ssh2$/ }, ({ path }) => ({ path, namespace: "empty" }));
      build.onLoad(
        { filter: /./, namespace: "empty" },
        () => ({ contents: "module.exports = {};", loader: "js" }),
      );
    },
  }],
});
