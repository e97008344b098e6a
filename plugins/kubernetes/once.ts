const CANCELLED = Symbol("cancelled");

/** Does each piece of work once for all who ask, unless it fails. */
export class Once<T> {
  readonly #made = new Map<string, Promise<T>>();

  /** Work that another caller cancelled is begun again. */
  async get(key: string, signal: AbortSignal, make: () => Promise<T>): Promise<T> {
    const earlier = this.#made.get(key);
    if (earlier) {
      return await earlier.catch((error) =>
        error === CANCELLED ? this.get(key, signal, make) : Promise.reject(error)
      );
    }
    const made = make().catch((error) => {
      this.#made.delete(key);
      throw signal.aborted ? CANCELLED : error;
    });
    this.#made.set(key, made);
    return await made.catch((error) => Promise.reject(error === CANCELLED ? signal.reason : error));
  }
}
