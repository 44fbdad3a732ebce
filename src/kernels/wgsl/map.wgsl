// Each thread runs the store slot for four elements, or for one where they cannot be aligned.
fn run(group: u32) {
  let step = group * THREADS + thread;
  if (step < parameters.size) { store(step); }
#if ragged
  if (step == parameters.size) { store_tail(); }
#end
}
