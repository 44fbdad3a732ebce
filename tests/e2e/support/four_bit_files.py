import copy

import safetensors.torch
from bitsandbytes import functional


def write_four_bit_checkpoint(model, folder, **options):
    """Quantises the layers' matrices as bitsandbytes stores them. Returns the f32 twin."""
    twin, tensors = copy.deepcopy(model), {}
    for name, parameter in twin.named_parameters():
        if parameter.ndim == 1 or ".layers." not in name:
            tensors[name] = parameter
            continue
        tensors[name], state = functional.quantize_4bit(parameter.data, **options)
        tensors |= {f"{name}.{key}": value.clone() for key, value in state.as_dict(packed=True).items()}
        parameter.copy_(functional.dequantize_4bit(tensors[name], state))
    model.config.save_pretrained(folder)
    safetensors.torch.save_file(tensors, folder / "model.safetensors")
    return twin
