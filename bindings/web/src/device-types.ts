/** What weft uses where the adapter has it. `limits` is any limit above WebGPU's defaults. */
export type Feature = "f16" | "subgroups" | "dot4" | "immediates" | "limits";

export interface DeviceOptions {
  /** The default is `navigator.gpu`. In Node, pass `create([])` from the package `webgpu`. */
  gpu?: GPU;
  /** Features to leave unused. */
  disable?: Feature[];
}

export interface DeviceInfo {
  name: string;
  /** Whether a CPU stands in for the GPU. */
  software: boolean;
  /** Those in use. */
  features: Feature[];
  maxBindingBytes: number;
}
