// Chooses an adapter, and what to use of it.
import type { DeviceInfo, DeviceOptions, Feature } from "./device-types.ts";
import { DeviceError, WeftError } from "./errors.ts";

/** As gpu/capabilities.h has them. */
export interface Capabilities extends DeviceInfo {
  kind: "discrete" | "software" | "other";
  subgroupMin: number;
  subgroupMax: number;
  maxThreads: number;
  maxWorkgroupBytes: number;
  maxBindings: number;
}

export interface Device {
  /** Dawn's Node binding ends with this object. */
  gpu: GPU;
  device: GPUDevice;
  capabilities: Capabilities;
}

export const PARAMETER_BYTES = 64;

const FEATURES: Feature[] = ["f16", "subgroups", "dot4", "immediates", "limits"];

const DEFAULT_LIMITS = {
  maxBufferSize: 2 ** 28,
  maxStorageBufferBindingSize: 2 ** 27,
  maxStorageBuffersPerShaderStage: 8,
  maxComputeInvocationsPerWorkgroup: 256,
  maxComputeWorkgroupSizeX: 256,
  maxComputeWorkgroupStorageSize: 16384,
};
type Limits = typeof DEFAULT_LIMITS & { maxImmediateSize?: number };

async function chooseAdapter({ gpu = globalThis.navigator?.gpu, disable = [] }: DeviceOptions) {
  const unknown = disable.find((name) => !FEATURES.includes(name));
  if (unknown !== undefined) throw new WeftError(`cannot disable ${unknown}; the features are ${FEATURES.join(", ")}`);
  if (!gpu) {
    const remedy =
      globalThis.isSecureContext === undefined
        ? "in Node, pass the option `gpu` from the package `webgpu`"
        : globalThis.isSecureContext
          ? "this browser lacks it, or has it switched off"
          : "it needs a page on HTTPS or localhost";
    throw new DeviceError(`WebGPU is not available: ${remedy}`);
  }
  const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new DeviceError("WebGPU found no adapter: the GPU may be unsupported, or blocked after a crash");

  const language = gpu.wgslLanguageFeatures;
  const offered: Record<Feature, boolean> = {
    f16: adapter.features.has("shader-f16"),
    subgroups: adapter.features.has("subgroups") && language.has("subgroup_id"),
    dot4: language.has("packed_4x8_integer_dot_product"),
    immediates:
      language.has("immediate_address_space") && ((adapter.limits as Limits).maxImmediateSize ?? 0) >= PARAMETER_BYTES,
    limits: true,
  };
  const features = FEATURES.filter((name) => offered[name] && !disable.includes(name));
  const limits: Limits = { ...DEFAULT_LIMITS };
  if (features.includes("limits")) {
    for (const name of Object.keys(limits) as (keyof typeof DEFAULT_LIMITS)[]) limits[name] = adapter.limits[name];
  }
  if (features.includes("immediates")) limits.maxImmediateSize = PARAMETER_BYTES;
  return { gpu, adapter, limits, capabilities: describe(adapter.info, features, limits) };
}

function describe(info: GPUAdapterInfo, features: Feature[], limits: Limits): Capabilities {
  const details = [info.vendor, info.architecture, info.device, info.description].filter(Boolean);
  const software = info.isFallbackAdapter || /llvmpipe|swiftshader|software/i.test(details.join());
  const subgroups = features.includes("subgroups");
  const mostBytes = Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize, 2 ** 31);
  return {
    name: details.slice(0, 2).join(" ") || "the GPU",
    software,
    features,
    maxBindingBytes: mostBytes - (mostBytes % 16),
    // A browser does not tell, and the other vendors make both kinds.
    kind: software ? "software" : info.vendor === "nvidia" ? "discrete" : "other",
    subgroupMin: subgroups ? info.subgroupMinSize : 0,
    subgroupMax: subgroups ? info.subgroupMaxSize : 0,
    maxThreads: Math.min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX),
    maxWorkgroupBytes: limits.maxComputeWorkgroupStorageSize,
    maxBindings: Math.min(limits.maxStorageBuffersPerShaderStage, 30),
  };
}

export function infoOf({ name, software, features, maxBindingBytes }: Capabilities): DeviceInfo {
  return { name, software, features, maxBindingBytes };
}

/** The adapter that load() and arrays() would use. Rejects with DeviceError if there is none. */
export async function deviceInfo(options: DeviceOptions = {}): Promise<DeviceInfo> {
  return infoOf((await chooseAdapter(options)).capabilities);
}

export async function openDevice(options: DeviceOptions): Promise<Device> {
  const { gpu, adapter, limits, capabilities } = await chooseAdapter(options);
  const requiredFeatures: GPUFeatureName[] = [];
  if (capabilities.features.includes("f16")) requiredFeatures.push("shader-f16");
  if (capabilities.features.includes("subgroups")) requiredFeatures.push("subgroups");
  try {
    return { gpu, capabilities, device: await adapter.requestDevice({ requiredFeatures, requiredLimits: limits }) };
  } catch (cause) {
    throw new DeviceError(`cannot open ${capabilities.name}: ${(cause as Error).message}`, { cause });
  }
}
