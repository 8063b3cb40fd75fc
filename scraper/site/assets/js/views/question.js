// What is asked about one model, with the hardware filled in where the visitor has left it open.

import { canLaunch, planFor } from "./advice.js";
import { hasDevice } from "../data/devices.js";
import { requestFor } from "./outcome.js";
import { choose } from "../plan/choose.js";
import { READING_SPEED } from "../plan/constants.js";
import { comparisonKey } from "../plan/describe.js";
import { sortedBy } from "../plan/numbers.js";
import { hasTargets, isShared } from "../plan/request.js";
import { isService } from "../data/workload.js";

/**
 * @typedef {object} Question The views pass it on as `question`.
 * @property {object} model Its row in the index.
 * @property {object} record Its whole record.
 * @property {?object} menu Its choices of weights. Null if it can't be sized.
 * @property {object} state What the page's address says, with any hardware that was filled in.
 * @property {object} request The hardware and workload in that state, as the planner takes them.
 * @property {object[]} rentals Its plan on each GPU that has a price, in the order of `compare`.
 * @property {boolean} [isCheapest] No device was chosen, so it is for the first of `rentals`.
 * @property {boolean} [leavesRam] RAM was given, but it is for as many GPUs as the load takes without it.
 * @property {string} [refusedLauncher] The form of command that was asked for, where it can't start this plan.
 */

function rentalsFor(catalog, state, menu) {
  const gpus = catalog.hardware.gpus.filter((gpu) => gpu.dollars_per_hour || gpu.name === state.gpu);
  const rentals = gpus.map(({ name }) => {
    const hardware = { gpu: name, gpus: null, gpu_memory_gb: null, gpu_bandwidth_gbs: null, ram_gb: null };
    const price = name === state.gpu ? state.price : null;
    const planned = { ...state, ...hardware, price };
    const attempt = choose(menu, requestFor(catalog, planned));
    // A price that was typed before any device is for the one that is chosen next.
    const changes = { ...hardware, price: hasDevice(state) ? price : state.price };
    return { name, changes, state: planned, attempt, best: attempt?.best };
  });
  return sortedBy(rentals, comparisonKey);
}

/** RAM stands for one computer with one GPU, unless told more. A service that this can't carry is planned without it. */
function outgrowsOneGpu(menu, request) {
  const isOpen = request.ram_gb && !request.gpus && request.hardware?.cards.length === 1;
  if (!isOpen || !(isShared(request) || hasTargets(request))) return false;
  const best = choose(menu, request)?.best;
  return !best || Boolean(best.speed && (best.shortfall > 1 || best.userSpeed < (request.min_speed ?? READING_SPEED)));
}

function withHardwareFilledIn(catalog, state, subject) {
  const { menu } = subject;
  const rentals = menu ? rentalsFor(catalog, state, menu) : [];
  const asked = (state) => ({ ...subject, rentals, state, request: requestFor(catalog, state) });
  if (!hasDevice(state) && isService(state) && rentals[0]?.best)
    return { ...asked(rentals[0].state), isCheapest: true };
  const question = asked(state);
  return menu && outgrowsOneGpu(menu, question.request)
    ? { ...asked({ ...state, ram_gb: null }), leavesRam: true }
    : question;
}

/** `subject` has the `model`, its `record` and its `menu`. A launcher that can't start it gives way to the shell. */
export function questionFor(catalog, state, subject) {
  const question = withHardwareFilledIn(catalog, state, subject);
  if (state.launcher === "shell" || !(subject.menu && question.request.hardware)) return question;
  const { best, choice } = planFor(question);
  if (best && canLaunch(state.launcher, choice)) return question;
  return {
    ...withHardwareFilledIn(catalog, { ...state, launcher: "shell" }, subject),
    refusedLauncher: state.launcher,
  };
}
