// All of weft's public API.
#pragma once

#include <weft/array.h>
#include <weft/compiled.h>
#include <weft/device.h>
#include <weft/error.h>
#include <weft/kernel.h>
#include <weft/model.h>
#include <weft/ops.h>
#include <weft/random.h>
#include <weft/weights.h>
