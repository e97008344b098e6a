import { randomBytes } from "node:crypto";
import { type FileEntry, gitMode } from "../../core/files/file_set.ts";
import { packTar, unpackTar } from "../../core/files/tar.ts";
import { sha256 } from "../../core/json.ts";
import { encode } from "../../core/text.ts";
import { type Check, expect, expectSame } from "./check.ts";
import type { Probe, Subject } from "./probe.ts";
import { textFile } from "./small_task.ts";

const ODD_NAMES = [
  "a b",
  "-rf",
  `it's "quoted"`,
  "$HOME*",
  "two\nlines",
  "back\\slash",
  "日本語",
  ".dot",
  "n".repeat(200),
];

const link = (path: string, target: string): FileEntry => ({
  path,
  kind: "symlink",
  mode: 0o777,
  content: encode(target),
});
const rowOf = (entry: FileEntry) => `${gitMode(entry)} ${sha256(entry.content).slice(0, 16)}`;

async function fetchFiles({ sandbox }: Probe, name: string): Promise<Map<string, string>> {
  const archive = await sandbox.download(`${sandbox.scratch}/${name}`);
  expect(archive, `download() gives null for ${JSON.stringify(name)}, which exists`);
  const rows = new Map<string, string>();
  for await (const { path, kind, mode, content } of unpackTar(archive)) {
    if (kind === "file" || kind === "symlink") {
      rows.set(path, rowOf({ path, kind, mode, content: await content() }));
    }
  }
  return rows;
}

/** Uploads files into the folder `box`, and expects the same ones back. */
async function roundTrip(probe: Probe, files: FileEntry[]): Promise<void> {
  const boxed = files.map((file) => ({ ...file, path: `box/${file.path}` }));
  await probe.sandbox.upload(
    probe.sandbox.scratch,
    packTar([{ path: "box", kind: "folder", mode: 0o755 }, ...boxed]),
  );
  const rows = await fetchFiles(probe, "box");
  for (const file of boxed) {
    expectSame(rows.get(file.path), rowOf(file), `the mode and hash of ${JSON.stringify(file.path)}`);
  }
  expectSame(rows.size, files.length, "the number of files");
}

export function fileChecks(subject: Subject): Check[] {
  return [
    subject.check("files, modes and links", async (probe) => {
      const program = { ...textFile("run", "#!/bin/sh\necho ran\n"), mode: 0o755 };
      await roundTrip(probe, [
        textFile("empty", ""),
        textFile("crlf", "a\r\n"),
        program,
        link("out", "/etc/hosts"),
      ]);
      expectSame(await probe.text("box/run"), "ran", "the output of an uploaded script");
      expectSame(
        [...await fetchFiles(probe, "box/out")],
        [["out", rowOf(link("", "/etc/hosts"))]],
        "a downloaded link",
      );
      await probe.text("echo more >>box/crlf && chmod 600 box/crlf && : >box/new");
    }),
    subject.check("uploads replace", async (probe) => {
      await roundTrip(probe, [textFile("a", "the longer first"), link("b", "a")]);
      await roundTrip(probe, [textFile("a", "second"), textFile("b", "not written through the link")]);
    }),
    subject.check(
      "a large file",
      (probe) => roundTrip(probe, [{ ...textFile("large", ""), content: randomBytes(24 << 20) }]),
    ),
    subject.check("odd names", async (probe) => {
      await roundTrip(probe, ODD_NAMES.map((name) => textFile(name, name)));
      for (const name of ODD_NAMES) {
        expectSame([...(await fetchFiles(probe, `box/${name}`)).keys()], [name], "the archive of one file");
      }
    }),
    subject.check("missing files", async (probe) => {
      await probe.text(": >file");
      for (const name of ["missing", "missing/below", "file/below"]) {
        const archive = await probe.sandbox.download(`${probe.sandbox.scratch}/${name}`);
        expect(archive === null, `download() must give null for ${name}, which does not exist`);
      }
    }),
  ];
}
