import assert from "node:assert/strict";
import { fuzz } from "../support/fuzz.ts";

Deno.test("no damage to a file that users bring makes its reader crash", async () => {
  const { accepted, refused } = await fuzz({ rounds: 25, seed: 1 });
  assert.ok(accepted > 50 && refused > 50, `${accepted} accepted, ${refused} refused`);
});
