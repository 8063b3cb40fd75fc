// The command to copy, and the `size` command that gives the same plan.

import { fill, html } from "../ui/dom.js";
import { repositoryLink } from "../ui/hub.js";
import { note } from "../ui/parts.js";
import { quantOf } from "../plan/choose.js";
import { operand, shellWords, weightsId } from "../plan/engines/shell.js";
import { defaultOf } from "../data/state.js";
import { WORKLOAD_KEYS } from "./workload-form.js";

const commandLine = (options) =>
  html(
    "code",
    {},
    options.map((option, index) => [index > 0 && " ", html("span", {}, option)]),
  );

function commandBox(title, options) {
  const [code, said] = [commandLine(options), html("span", { class: "note", role: "status" })];
  async function copy() {
    try {
      await navigator.clipboard.writeText(code.textContent);
      fill(said, "Copied");
    } catch {
      getSelection().selectAllChildren(code);
      fill(said, "Selected. Copy it with the keyboard.");
    }
  }
  const button = html("button", { class: "button", "data-key": "copy", on: { click: copy } }, "Copy");
  return html("div", { class: "command" }, html("div", {}, html("h3", {}, title), said, button), code);
}

/** The address has the command line's names for its options. */
function sizeCommand({ model, state, request }, { choice, best, exceeds }) {
  const options = {
    ...request,
    quant: state.quant === null ? "best" : quantOf(choice),
    gpus: exceeds ? null : state.gpus,
    context: state.context && best.lengths.context,
  };
  const given = [...new Set([...WORKLOAD_KEYS, "rate", "cached_tokens"])].filter(
    (key) => options[key] !== defaultOf(key),
  );
  return shellWords([
    ["model-census", "size", operand(model.id)],
    ...given.map((key) => [`--${key.replaceAll("_", "-")}`, options[key]]),
    state.quant !== null && ["--engine", choice.engine],
  ]);
}

/** None for a context that the engine would refuse. */
export function commandsFor(question, planned) {
  const [{ record }, { attempt, choice, best }] = [question, planned];
  if (best.lengths.context > (record.max_seq_length || Infinity)) return null;
  const [{ replicas }, repository] = [best, weightsId(record.id, choice)];
  return [
    commandBox(
      replicas > 1 ? `Start each of the ${replicas} replicas` : "Start it",
      attempt.engine.command(record, choice, best),
    ),
    note(
      repository && ["It downloads the weights from ", repositoryLink(record, repository), ". "],
      repository && !choice.repository && `The engine makes ${choice.label} of them as it loads. `,
      replicas > 1 && "Put the replicas behind a load balancer. On one machine, give each its own port and GPUs. ",
      choice.notes.map((each) => `${each} `),
      best.request.hardware.isMixed && "--tensor-split follows the order in which you named the cards.",
    ),
    note("The same plan, with more options: ", commandLine(sizeCommand(question, planned))),
  ];
}
