/** The built-in plugins, with the names that each provides, so that only those in use are loaded. */
export const BUILT_IN = [
  { solvers: ["mock"], load: () => import("./mock/mod.ts") },
  { solvers: ["command"], load: () => import("./command/mod.ts") },
  { solvers: ["pi"], load: () => import("./pi/mod.ts") },
  {
    solvers: ["claude-code", "codex", "gemini-cli", "opencode", "mini-swe-agent"],
    load: () => import("./agents/mod.ts"),
  },
  { solvers: ["agent"], load: () => import("./agent/mod.ts") },
  { solvers: ["null", "golden", "sabotage", "patch"], load: () => import("./oracles/mod.ts") },
  { sandboxes: ["harbor-docker"], load: () => import("./harbor-docker/mod.ts") },
  { sandboxes: ["harbor-daytona"], load: () => import("./harbor-daytona/mod.ts") },
  { sandboxes: ["kubernetes"], load: () => import("./kubernetes/mod.ts") },
  { sandboxes: ["local"], load: () => import("./local/mod.ts") },
  {
    extractors: ["junit", "script", "regex", "unittest", "jest", "vitest", "go-test", "cargo"],
    load: () => import("./extractors/mod.ts"),
  },
  { extractors: ["swe-bench", "swe-rebench-v2", "swe-smith"], load: () => import("./benchmarks/mod.ts") },
];
