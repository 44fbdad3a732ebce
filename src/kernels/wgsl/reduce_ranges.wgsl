// Combines ranges of the rows of input0 [rows, width]. input1 has each range's first row, and input2 its end. An empty
// range's result is not written. Arguments: the width, and the workgroups that share it.
#each combined
fn combine(a: $type, b: $type) -> $type { return $combine; }

fn run(group: u32) {
  let width = $argument0;
  let range = group / $argument1;
  let column = group % $argument1 * THREADS + thread;
  let first = u32(input1(range));
  let end = u32(input2(range));
  if (column >= width || first >= end) { return; }
  var total = $identity;
  for (var row = first; row < end; row += 8u) {
  #for i 8
    let term$i = input0(min(row + ${i}u, end - 1u) * width + column);
  #end
  #for i 8
    total = combine(total, select($identity, term$i, row + ${i}u < end));
  #end
  }
  $output[range * width + column] = total;
}
#end
