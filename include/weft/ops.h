// Operations on arrays, with the names and rules of the Python Array API. Each checks its arguments at once, and throws
// ShapeError, TypeError or IndexError. Negative axes count from the end.
#pragma once

#include <weft/creation.h>
#include <weft/elementwise.h>
#include <weft/indexing.h>
#include <weft/manipulation.h>
#include <weft/products.h>
#include <weft/reductions.h>
#include <weft/sorting.h>
