/** Quotes only what a POSIX shell would read otherwise. */
export function shellLine(argv: readonly string[]): string {
  return argv.map((word) =>
    /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`
  )
    .join(" ");
}
