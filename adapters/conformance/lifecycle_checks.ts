import { setTimeout as sleep } from "node:timers/promises";
import { type Check, expect, expectSame, inTime } from "./check.ts";
import { PATIENCE_MS, type Subject } from "./probe.ts";

export function lifecycleChecks(subject: Subject): Check[] {
  return [
    {
      name: "sandboxes share nothing",
      async run(signal) {
        await using first = await subject.open(signal);
        await first.text(': >mine; : >"$HOME/mine"');
        await using second = await subject.open(signal);
        expect(first.sandbox.id !== second.sandbox.id, "two sandboxes have the same id");
        const { exitCode } = await second.sh('[ -e mine ] || [ -e "$HOME/mine" ]');
        expect(exitCode === 1, "a new sandbox holds a file that another one made");
      },
    },
    {
      name: "a cancelled create leaves nothing",
      async run(signal) {
        const spec = subject.spec();
        const call = subject.call(AbortSignal.abort(new Error("cancelled")));
        const made = await Promise.resolve().then(() => subject.provider.create(spec, call)).catch(() =>
          undefined
        );
        await made?.remove();
        expect(!made, "create() must throw when its signal has aborted");
        const listed = await subject.provider.list?.(subject.call(signal)) ?? [];
        expect(!listed.some(({ owner }) => owner.run_id === spec.owner.run_id), "it left a sandbox behind");
      },
    },
    subject.check("confirmed removal", async (probe) => {
      const running = probe.sh("sleep 120", { timeoutMs: 120_000 }).catch(() => {});
      await sleep(500);
      expectSame(
        await probe.sandbox.remove().then(({ status }) => status),
        "confirmed",
        "the status of remove()",
      );
      await inTime(running, PATIENCE_MS, "a command that ran during the removal did not end");
      expectSame((await probe.sandbox.remove()).status, "confirmed", "the status of a second remove()");
      const after = await probe.sh("exit 0").catch(() => undefined);
      expect(after?.exitCode !== 0, "the sandbox still runs commands after its removal was confirmed");
    }),
  ];
}
