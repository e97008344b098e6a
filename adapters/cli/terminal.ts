/** Control characters other than tab and line ends, and the marks that reorder text on screen. */
const UNSAFE = /(?![\t\n]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Users' and agents' text must not drive the terminal. Inside a JSON string the escape means the same. */
export function visible(text: string): string {
  return text.replace(UNSAFE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Resolves once the text is handed over, so that exiting loses none. A closed pipe is not an error. */
export function write(stream: NodeJS.WriteStream, text: string): Promise<void> {
  if (!stream.listenerCount("error")) stream.on("error", () => {});
  return new Promise((resolve) => stream.write(text, () => resolve()));
}
