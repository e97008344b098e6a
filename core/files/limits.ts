const MIB = 2 ** 20;

export const FILE_LIMITS = {
  /** One file of a task or of a repository. */
  fileBytes: 512 * MIB,
  /** The files of one folder or repository. */
  files: 1_000_000,
  /** All that one solver may add or change. */
  changedBytes: 128 * MIB,
  changedFiles: 50_000,
};

/** Of each list of declared tests, so that an attempt's report stays within what is read back. */
export const MOST_TESTS = 100_000;
