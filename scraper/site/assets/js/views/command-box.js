// The command to copy, and the `size` command that gives the same plan.

import { DOCKER_STARTS, LAUNCHERS } from "../data/constants.js";
import { fill, html } from "../ui/dom.js";
import { sentenceCase } from "../data/format.js";
import { repositoryLink } from "../ui/hub.js";
import { note, route } from "../ui/parts.js";
import { quantOf } from "../plan/choose.js";
import { ENGINE_FACTS } from "../plan/constants.js";
import { gpusOf } from "../plan/core/candidate.js";
import { operand, shellWords, weightsId } from "../plan/engines/shell.js";
import { defaultOf } from "../data/state.js";
import { WORKLOAD_KEYS } from "../data/workload.js";

const commandLine = (options) =>
  html(
    "code",
    {},
    options.map((option, index) => [index > 0 && " ", html("span", {}, option)]),
  );

const launcherLinks = (chosen) =>
  html(
    "nav",
    { class: "launchers", "aria-label": "Form of the command" },
    LAUNCHERS.map((launcher) =>
      route(
        { launcher },
        { "data-key": launcher, "aria-current": launcher === chosen && "true" },
        sentenceCase(launcher),
      ),
    ),
  );

function whyRefused(launcher) {
  const { title } = Object.values(ENGINE_FACTS).find(({ launchers }) => launchers.includes(launcher));
  const reason = `is for ${title}, which has no plan for this hardware, precision and workload`;
  return html("p", { class: "notice" }, `The ${sentenceCase(launcher)} form ${reason}. This is the shell's.`);
}

const spansMachines = ({ layout, request }) => gpusOf(layout) > request.hardware.gpu.gpus_per_node;

/** vLLM's command in its image, as in vllm/docker.py. */
function inDocker([serve, ...options], choice, { vendor }) {
  const start = DOCKER_STARTS[vendor === "amd" ? "amd" : "nvidia"][choice.must_be_made ? "local" : "hub"];
  const weights = serve.slice("vllm serve ".length);
  return [...start.split(/ (?=-|vllm\/)/).map((words) => words.replace("./WEIGHTS", () => weights)), ...options];
}

function commandBox(title, options, launcher) {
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
  return html(
    "div",
    { class: "command" },
    html("div", {}, html("h3", {}, title), launcherLinks(launcher), said, button),
    code,
  );
}

/** The address has the command line's names for its options. */
function sizeCommand({ model, menu, state, request }, { choice, best, exceeds }) {
  // `size` has no --task, so its best weights may be some that take no images.
  const isBest = state.quant === null && !(state.task === "vision" && menu.choices.some((each) => each.lacks_projector));
  const options = {
    ...request,
    quant: isBest ? "best" : quantOf(choice),
    gpus: exceeds ? null : state.gpus,
    context: request.context && best.lengths.context,
  };
  const given = [...WORKLOAD_KEYS, "launcher"].filter((key) => options[key] !== defaultOf(key));
  return shellWords([
    ["model-census", "size", operand(model.id)],
    ...given.map((key) => [`--${key.replaceAll("_", "-")}`, options[key]]),
    !isBest && ["--engine", choice.engine],
  ]);
}

/** None for a context that the engine would refuse. */
export function commandsFor(question, planned) {
  const [{ record, request, refusedLauncher }, { attempt, choice, best }] = [question, planned];
  if (best.lengths.context > (record.max_seq_length || Infinity)) return null;
  const [{ replicas }, repository] = [best, weightsId(record.id, choice)];
  const [command, isDocker] = [attempt.engine.command(record, choice, best), request.launcher === "docker"];
  return [
    refusedLauncher && whyRefused(refusedLauncher),
    commandBox(
      replicas > 1 ? `Start each of the ${replicas} replicas` : "Start it",
      isDocker && !spansMachines(best) ? inDocker(command, choice, request.hardware.gpu) : command,
      request.launcher,
    ),
    note(
      repository && ["It downloads the weights from ", repositoryLink(record, repository), ". "],
      repository && !choice.repository && `The engine makes ${choice.label} of them as it loads. `,
      replicas > 1 && "Put the replicas behind a load balancer. On one machine, give each its own port and GPUs. ",
      isDocker && spansMachines(best) && "One container can't span machines, so run this in vLLM's container. ",
      choice.notes.map((each) => `${each} `),
      request.hardware.isMixed &&
        request.launcher === "shell" &&
        "--tensor-split follows the order in which you named the cards.",
    ),
    note("The same plan, with more options: ", commandLine(sizeCommand(question, planned))),
  ];
}
