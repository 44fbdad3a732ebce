// A map with a transposed operand, whose result is parameters.size rows of $row_length elements. A workgroup takes a
// tile of it, so that both its reads and its writes use whole lines of memory.
const ROWS = ${tile}u;
const STEPS = THREADS / ROWS;

// Where a row's steps begin. A step that spans two rows belongs to the first.
fn first_step(row: u32) -> u32 { return select((row * $row_length - 1u) / ${width}u + 1u, 0u, row == 0u); }

fn run(group: u32) {
  let tiles = (first_step(1u) + STEPS - 1u) / STEPS;
  let row = group / tiles * ROWS + thread / 4u % ROWS;
  let step = first_step(row) + group % tiles * STEPS + thread / (4u * ROWS) * 4u + thread % 4u;
  if (row < parameters.size && step < first_step(row + 1u)) { store(step); }
}
