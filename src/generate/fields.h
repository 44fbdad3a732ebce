// A step's integers lie in a table [row, field]. A field's place then does not depend on the count of rows, so steps of
// different sizes share their shaders.
#pragma once

#include <weft/ops.h>

#include "array/program.h"

namespace weft::generate {

/// [rows]: one field of the first rows.
[[nodiscard]] inline Array field_of(const array::State& table, int64_t rows, int64_t field) {
  return reshape(slice(slice(table.array(), 0, 0, rows), 1, field, field + 1), {rows});
}

}  // namespace weft::generate
