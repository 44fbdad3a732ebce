// All of weft's public API.
#pragma once

#include <weft/array.h>
#include <weft/device.h>
#include <weft/error.h>
#include <weft/model.h>
#include <weft/ops.h>
#include <weft/weights.h>
