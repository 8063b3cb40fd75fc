// Commands as a person pastes them into a shell: engines/shell.py.

const quoted = (word) => (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

/** One text for each option, which is a list of words. Anything else is skipped. */
export const shellWords = (options) =>
  options.filter(Array.isArray).map((words) => words.map((word) => quoted(String(word))).join(" "));

/** A name from a dataset, which no program may take for a flag. */
export const operand = (name) => (name.startsWith("-") ? `./${name}` : name);

/** What a command calls weights that nobody is known to publish. */
export function pathToMake(id, { label }) {
  const name = id.split("/").at(-1);
  return `./${name.replace(/-GGUF$/, "")}-${label === "16-bit" ? "BF16" : label.split(" ")[0]}`;
}

/** The repository whose files the command loads, or null if they must be made. */
export const weightsId = (id, { must_be_made: mustBeMade, repository }) => {
  if (mustBeMade) return null;
  return repository === "." ? id : (repository ?? id);
};
