import { createHash } from "node:crypto";
import type { PluginFactory } from "../../core/plugin.ts";

const plugin: PluginFactory = (host) => ({
  apiVersion: 1,
  name: "mock",
  version: host.version,
  solvers: {
    mock: {
      description: "Answers with a fixed line and a digest of the prompt; needs no model and no sandbox",
      textOnly: true,
      solve({ prompt, lane = "pi-coding" }) {
        // The wording is part of the record format: existing packs must keep giving the same records.
        const tag = createHash("sha256").update(JSON.stringify({ lane, prompt })).digest("hex").slice(0, 12);
        const output = lane === "hermes-text"
          ? `Mock draft [${tag}]: concise response prepared for human review.`
          : `Mock coding result [${tag}]: fixture analyzed; behavioral checks proposed.`;
        return Promise.resolve({ stop: "completed", output });
      },
    },
  },
});

export default plugin;
