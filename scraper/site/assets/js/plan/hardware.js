// The cards, and the host's processor and RAM as a device like any other: devices/host.py.

import { DEFAULT_CPU_CORES, GBS_PER_CORE, SYSTEM_BYTES, SYSTEM_SHARE, UNLIMITED_BYTES } from "./constants.js";
import { GIB, minBy, sum } from "./numbers.js";

/** A device with the defaults of `Gpu` in devices/catalog.py. */
export const device = (figures) => ({ vendor: null, compute_capability: null, gpus_per_node: 8, ...figures });

export const ramForPrograms = (total) => Math.max(0, total - Math.max(SYSTEM_BYTES, Math.round(SYSTEM_SHARE * total)));

export class Hardware {
  /** One entry of `cards` stands for any number of like cards. A `count` of null is as many as it takes. */
  constructor({ cards, count, ramGb, ramBandwidth, cpuCores, isBandwidthAssumed, ...memory }) {
    const { mayOffload = true, isLimitRaised = false } = memory;
    Object.assign(this, { cards, count, ramGb, ramBandwidth, cpuCores, isBandwidthAssumed, mayOffload, isLimitRaised });
    this.isMixed = cards.length > 1;
    const cores = cpuCores ?? Math.max(DEFAULT_CPU_CORES, Math.floor(ramBandwidth / GBS_PER_CORE));
    const ram = ramGb ? Math.round(ramGb * GIB) : UNLIMITED_BYTES;
    const name = cards.length > 0 ? "CPU and RAM" : "CPU";
    const figures = { memory_bytes: ram, bandwidth_gbs: ramBandwidth, gpus_per_node: 1, cores, isBandwidthAssumed };
    this.host = device({ name, ...figures });
    this.gpu = minBy(cards, (card) => [card.memory_bytes]) ?? this.host;
    this.hostBudgetBytes = ramForPrograms(ram);
    this.hasOneServer = this.isMixed || Boolean(ramGb && mayOffload && !this.gpu.unified_memory);
    this.isLaptop = this.gpu.gpus_per_node === 1 && !(this.gpu.datacenter || this.gpu.unified_memory);
    this.isOwnMachine = this.isMixed || Boolean(ramGb);
    this.typicalPrice = this.isOwnMachine ? null : this.gpu.dollars_per_hour;
    const onCards = sum(cards, (card) => card.memory_bytes) * (this.isMixed ? 1 : count);
    this.totalBytes = count === null ? UNLIMITED_BYTES : onCards + (ramGb && mayOffload ? this.hostBudgetBytes : 0);
  }

  with(changes) {
    return new Hardware({ ...this, ...changes });
  }

  withoutOffload() {
    return this.cards.length > 0 && this.ramGb ? this.with({ mayOffload: false }) : this;
  }

  /** With the host's RAM, or a raised limit. Null if there is no more. */
  withAllMemory() {
    const { gpu } = this;
    if (!gpu.unified_memory) return this.cards.length > 0 && this.ramGb ? this : null;
    if (!(gpu.raised_memory_bytes > gpu.memory_bytes)) return null;
    return this.with({ cards: [{ ...gpu, memory_bytes: gpu.raised_memory_bytes }], ramGb: null, isLimitRaised: true });
  }
}
