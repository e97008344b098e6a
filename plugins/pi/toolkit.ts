import type { NpmRecipe } from "../../core/plugin.ts";

const SCOPE = "@earendil-works";

/** Source maps, types and manuals, in any package. */
const NEVER_RUN = String.raw`\.(map|[cm]?ts)$|(^|/)(README|CHANGELOG)[^/]*$|^${SCOPE}/[^/]+/(docs|examples)$`;

const RELEASES: Record<string, { entry: string; overrides?: Record<string, string>; unused: string }> = {
  "0.80.6": {
    entry: "dist/cli.js",
    // Where npm ignores this release's shrinkwrap, its siblings resolve to later ones that it cannot load.
    overrides: Object.fromEntries(
      ["ai", "agent-core", "tui"].map((name) => [`${SCOPE}/pi-${name}`, "0.80.6"]),
    ),
    // The SDKs of providers that the gateway does not serve, which Pi loads on demand.
    unused: "^(@(aws|aws-sdk|aws-crypto|smithy|google|mistralai|opentelemetry|types|protobufjs)" +
      "|protobufjs|google-auth-library|gaxios|web-streams-polyfill|zod)$",
  },
  "1.10.0": {
    entry: "dist/bundle/cli.js",
    // This release is one bundle. Beside it, only the image library and the model catalog are read.
    unused: `^(?!(${SCOPE}|@silvia-odwyer)$)[^/]+$|^${SCOPE}/(?!(pi-coding-agent|pi-ai)$)[^/]+$`,
  },
};

export const VERSIONS = Object.keys(RELEASES);

export function piRecipe(version: string): NpmRecipe {
  const { overrides, unused } = RELEASES[version];
  return {
    name: "pi",
    dependencies: { [`${SCOPE}/pi-coding-agent`]: version },
    overrides,
    prune: new RegExp(`${NEVER_RUN}|${unused}`),
  };
}

/** Where Pi's program and its catalog of models are, in a toolkit at `dir`. */
export function pathsIn(dir: string, version: string): { program: string; catalog: string } {
  return {
    program: `${dir}/node_modules/${SCOPE}/pi-coding-agent/${RELEASES[version].entry}`,
    catalog: `${dir}/node_modules/${SCOPE}/pi-ai/dist/models.generated.js`,
  };
}
