"""Arrays and language models on any GPU. The arrays follow the Python Array API standard."""

from math import e, inf, nan, pi

from . import _array, _core, random
from ._array import Array, asarray, from_dlpack
from ._core import BoundsError, DeviceError, DType, DTypeError, Error, ShapeError, Weights, current_device, list_devices, peak_gpu_bytes, synchronize, use_device, weight_formats
from ._models import Model, Reply, load
from ._creation import full, full_like, ones, ones_like, zeros, zeros_like, empty, empty_like, arange, linspace, eye, tril, triu, meshgrid
from ._dtypes import bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, bfloat16, float16, float32, float64, complex64, complex128, astype, isdtype, result_type, can_cast, finfo, iinfo, __array_namespace_info__
from ._elementwise import abs, acos, acosh, asin, asinh, atan, atanh, bitwise_invert, ceil, conj, cos, cosh, exp, expm1, floor, imag, isfinite, isinf, isnan, log, log10, log1p, log2, logical_not, negative, real, reciprocal, round, rsqrt, sign, signbit, sin, sinh, sqrt, square, tan, tanh, trunc, add, atan2, bitwise_and, bitwise_left_shift, bitwise_or, bitwise_right_shift, bitwise_xor, copysign, divide, equal, floor_divide, greater, greater_equal, hypot, less, less_equal, logaddexp, logical_and, logical_or, logical_xor, maximum, minimum, multiply, nextafter, not_equal, pow, remainder, subtract, positive, clip, where
from ._execution import eval, explain, compile, Kernel, kernel
from ._manipulation import reshape, broadcast_shapes, broadcast_to, broadcast_arrays, permute_dims, moveaxis, matrix_transpose, expand_dims, squeeze, flip, roll, concat, stack, unstack, tile, repeat, take, take_along_axis, nonzero
from ._products import matmul, tensordot, vecdot, einsum, kron, quantize, dequantize, quantized_matmul
from ._reductions import sum, prod, mean, max, min, argmax, argmin, all, any, count_nonzero, var, std, cumulative_sum, cumulative_prod, softmax, diff
from ._sorting import sort, argsort, topk, searchsorted, isin, unique_all, unique_counts, unique_inverse, unique_values

__version__ = _core.version
__array_api_version__ = _array.API_VERSIONS[-1]
newaxis = None
