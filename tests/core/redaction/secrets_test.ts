import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { Secrets } from "../../../core/redaction/secrets.ts";
import { isSecret } from "../../../core/task/variables.ts";

function knowing(...values) {
  const secrets = new Secrets();
  for (const value of values) secrets.add(value);
  return secrets;
}

Deno.test("a stream is scrubbed alike however it is cut", () => {
  const values = ["abababab-key", "key-zz-12345"];
  const piece = fc.constantFrom(...values, "ab", "abab", "-key", "key-", "\x96", "\n", "x");
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 20 }), fc.integer({ min: 1, max: 15 }), (pieces, step) => {
      const secrets = knowing(...values);
      const input = Buffer.from(pieces.join(""), "latin1");
      const chunks = [];
      const stream = secrets.stream((chunk) => chunks.push(chunk));
      for (let at = 0; at < input.length; at += step) stream.push(input.subarray(at, at + step));
      stream.end();
      const output = Buffer.concat(chunks);
      assert.deepEqual(output, Buffer.from(secrets.bytes(input)));
      for (const value of values) assert.ok(!output.includes(value));
    }),
    { seed: 7, numRuns: 500 },
  );
});

Deno.test("a secret is found as JSON and URLs spell it, and in keys", () => {
  const secret = 'pa"ss/word+1';
  const secrets = knowing(secret);
  assert.equal(secrets.text(`?k=${encodeURIComponent(secret)}`), "?k=[REDACTED]");
  assert.deepEqual(secrets.json({ [secret]: [`a ${secret}`, 1, null] }), {
    "[REDACTED]": ["a [REDACTED]", 1, null],
  });
});

Deno.test("a placeholder key does not damage ordinary text", () => {
  assert.equal(knowing("none").text("none of it"), "none of it");
});

Deno.test("a file that held one secret already keeps only that one", () => {
  const original = Buffer.from("DB=first-secret\n");
  const scrubbed = knowing("first-secret", "second-secret").bytes(
    Buffer.from("first-secret second-secret"),
    original,
  );
  assert.equal(String(scrubbed), "first-secret [REDACTED]");
});

Deno.test("a variable that a task asks for is a secret by its name, or by a password in its URL", () => {
  const values = {
    GITHUB_PAT: "x",
    DB_PASS: "x",
    API_KEY_2: "x",
    DB: "postgres://me:pw@db/x",
    PATH: "/bin",
    GIT_AUTHOR: "x",
    URL: "http://a/",
  };
  assert.deepEqual(Object.keys(values).filter((name) => isSecret(name, values[name])), [
    "GITHUB_PAT",
    "DB_PASS",
    "API_KEY_2",
    "DB",
  ]);
});
