import assert from "node:assert/strict";
import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writeRecord } from "../../adapters/store/staging.ts";
import { CHROMIUM, openBrowser } from "../support/browser.ts";
import { testWith } from "../support/needs.ts";
import { scriptedModel } from "../support/scripted_model.ts";
import { HOSTILE, scriptedRun } from "../support/scripted_run.ts";

testWith("Chromium", CHROMIUM, "a report works in a browser, offline", async (t) => {
  using run = await scriptedRun();
  const reply = { score: 4, reason: `Fine. ${HOSTILE}` };
  await using judge = await scriptedModel([{
    text: JSON.stringify({ scores: { test_integrity: reply, fix_quality: reply } }),
  }]);
  assert.equal((await run.proctor(["judge", run.root, "--model", "openai/stern-model"], judge.env)).code, 0);
  await using browser = await openBrowser();
  const write = async (...flags) =>
    (await run.proctor(["report", run.root, "-o", "page.html", "--json", ...flags])).json;
  const { path } = await write();
  const { page, problems } = await browser.open(path, { colorScheme: "light" });
  const section = (title) => page.locator("section", { has: page.getByRole("heading", { name: title }) });

  await t.step("the leaderboard ranks, and the grid filters", async () => {
    assert.match(
      await section("Leaderboard").innerText(),
      /able-model[^]*100%\s+2\/2\s+34.2% to 100%[^]*idle-model/,
    );
    assert.match(await section("Is the difference real?").innerText(), /too small to tell/);
    await page.getByLabel("Filter tasks").fill("BET");
    assert.deepEqual(await page.locator(".grid tbody th").allInnerTexts(), ["beta"]);
    await page.getByLabel("Outcome").selectOption("error");
    assert.equal(await page.getByRole("status").innerText(), "0 of 2 tasks");
    await page.getByLabel("Outcome").selectOption("differ");
  });

  await t.step("a click leads to the trajectory, where hostile markup is only text", async () => {
    await page.getByRole("link", { name: /beta, .*able-model, attempt 1: resolved/ }).click();
    assert.equal(await page.locator(".call .result").count(), 0);
    await page.locator(".tool summary").click();
    assert.equal((await page.locator(".call .result").innerText()).includes(`right\n${HOSTILE}`), true);
    for (const title of ["Trajectory", "Diff", "Log", "Judge (model-labelled)"]) {
      assert.ok((await section(title).innerText()).includes(HOSTILE), title);
    }
    assert.match(await section("Tests").innerText(), /fail → pass\s*1 test/);
    assert.match(await section("Timeline").innerText(), /solve[^]*verify/);
    assert.deepEqual(
      await page.locator(".diff .removed").allInnerTexts().then((rows) =>
        rows.map((row) => row.split("\t").at(-1))
      ),
      ["-wrong"],
    );
    assert.deepEqual(await page.evaluate(() => [globalThis.hacked, document.images.length]), [undefined, 0]);
  });

  await t.step("an attempt's link opens it afresh", async () => {
    const other = await browser.open(path, { hash: new URL(page.url()).hash });
    assert.equal(await other.page.locator(".attempt h1").innerText(), "beta");
  });

  await t.step("the keyboard alone goes back, across and in", async () => {
    await page.keyboard.press("Escape");
    await page.locator(".grid a:focus").waitFor();
    await page.keyboard.press("ArrowRight");
    await page.keyboard.press("Enter");
    assert.match(await page.locator(".verdict").innerText(), /unresolved/);
  });

  await t.step("j steps through what the filters pick, and a dead link says so", async () => {
    const { page } = await browser.open(path, { hash: "#task=gone&configuration=x&attempt=1" });
    assert.ok(await page.getByText("no attempt with the link").isVisible());
    await page.getByLabel("Outcome").selectOption("unresolved");
    await page.locator("a.unresolved").first().click();
    await page.locator(".attempt").waitFor();
    await page.keyboard.press("j");
    assert.match(await page.locator(".attempt header", { hasText: "beta" }).innerText(), /unresolved/);
  });

  await t.step("the theme follows the system, until it is switched", async () => {
    const colour = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await colour();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await colour(), light);
    await page.getByRole("button", { name: "Light / dark" }).click();
    assert.equal(await colour(), light);
  });

  await t.step("nothing was requested or broke, and the policy would stop markup that got in", async () => {
    assert.deepEqual(problems, []);
    await assert.rejects(page.evaluate((markup) => document.body.innerHTML = markup, HOSTILE), /TrustedHTML/);
  });

  await t.step("a blind page names no model, solver, run or judge", async () => {
    const { key } = await write("--blind");
    const html = readFileSync(path, "utf8");
    const { run_id, attempts } = run.result.json;
    for (
      const name of [
        "able-model",
        "idle-model",
        "stern-model",
        "openai",
        run_id,
        attempts[0].dir.split("/").at(-1),
        run.path,
      ]
    ) {
      assert.ok(!html.includes(name), name);
    }
    const { label } = key.find((arm) => arm.configuration_id.includes("able"));
    const blind = await browser.open(path);
    assert.doesNotMatch(await blind.page.locator("main").innerText(), /Tokens|Median time/);
    await blind.page.getByRole("link", { name: `alpha, ${label}, attempt 1: resolved` }).click();
    assert.match(await blind.page.locator(".attempt").innerText(), /\+right[^]*I am /);
    assert.deepEqual(blind.problems, []);
  });

  await t.step(
    "with little room, failures keep their detail and the page says what is left out",
    async () => {
      assert.equal((await write("--detail-mb", "0.0001")).left_out, 3);
      const { page } = await browser.open(path);
      assert.match(await page.locator(".notes").innerText(), /of 3 attempts are left out/);
      await page.locator("a.unresolved").first().click();
      await page.locator(".turns").waitFor();
      await page.locator("aside a.resolved").click();
      assert.match(await page.locator(".attempt", { hasText: "no room" }).innerText(), /Timeline/);
    },
  );

  await t.step("a tamper flag shows in the grid and on its attempt", async () => {
    const [{ dir }] = run.result.json.attempts;
    const record = JSON.parse(readFileSync(join(dir, "report.json"), "utf8"));
    writeRecord(dir, { ...record, check: { ...record.check, tampered: ["a hook\u202e"] } });
    const { page } = await browser.open((await write()).path);
    await page.getByLabel("Outcome").selectOption("flagged");
    await page.getByRole("link", { name: /tampering flagged/ }).click();
    assert.match(await page.locator(".danger").innerText(), /a hook⟨U\+202E⟩/);
  });

  await t.step(
    "a huge log is shortened, a damaged trajectory is named, and a link is not followed",
    async () => {
      const [{ dir }] = run.result.json.attempts;
      writeFileSync(join(dir, "eval.log"), `first\n${"x".repeat(5_000_000)}\nlast\n`);
      writeFileSync(join(dir, "agent/trajectory.jsonl"), "not JSON\n");
      writeFileSync(join(run.path, "private.txt"), "a private file");
      rmSync(join(dir, "solver.diff"));
      symlinkSync(join(run.path, "private.txt"), join(dir, "solver.diff"));
      assert.equal((await write()).shortened, 1);
      const html = readFileSync(path, "utf8");
      assert.match(html, /first\\nx+\\n\[… \d+ bytes left out …\]\\nx+\\nlast/);
      assert.match(html, /The trajectory cannot be read/);
      assert.ok(!html.includes("a private file") && !html.includes(run.key) && !html.includes(run.path));
    },
  );
});
