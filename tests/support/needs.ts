import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

/** Built by `scripts/test_images.ts`. `python` has git, Python, pytest and Node. */
export const IMAGES = { busybox: "proctor-test/busybox:1", python: "proctor-test/python:1" };

/** Real samples that are not part of the project. */
export const SAMPLES = process.env.PROCTOR_TEST_SAMPLES ?? "";

/** Whether to add the tests that repeat another in a further form, for which CI has no time. */
export const IS_LONG = Boolean(process.env.PROCTOR_TEST_LONG);

export function docker(...args) {
  return spawnSync("docker", args, { encoding: "utf8", timeout: 120_000 });
}

/** A test that needs something of the machine. Without it, the test says that it was skipped; in CI it fails. */
export function testWith(what, present, name, fn, { optional = false } = {}) {
  const options = { sanitizeOps: false, sanitizeResources: false };
  if (present) return Deno.test({ name, fn, ...options });
  const fail = () => Promise.reject(new Error(`CI must not skip a test, and there is no ${what}`));
  Deno.test({ name: `${name} (skipped: no ${what})`, ignore: optional || !process.env.CI, fn: fail });
}

let hasImages;
export function dockerTest(name, fn) {
  hasImages ??= docker("image", "inspect", ...Object.values(IMAGES)).status === 0;
  testWith("Docker engine with the test images", hasImages, name, fn);
}

export function sampleTest(name, fn) {
  testWith("PROCTOR_TEST_SAMPLES", existsSync(SAMPLES), name, fn, { optional: true });
}

export const mayStartEngine = () =>
  process.getuid() === 0 && !spawnSync("dockerd", ["--version"]).error &&
  docker("image", "inspect", IMAGES.busybox).status === 0;
