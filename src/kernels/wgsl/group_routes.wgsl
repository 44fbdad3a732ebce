// Sorts routes by expert, and cuts each expert's into groups, in one workgroup. input0 has each route's expert.
// The output starts with four words for each group: its expert, where its routes are listed, how many there are (0 in a
// spare group) and padding. The lists follow. Their order may vary, which changes no product.
// Arguments: routes, groups, the most routes in a group.
const EXPERTS = ${tile}u;
const BATCH = 8u;  // Loads that a thread has in flight.
var<workgroup> counts: array<atomic<u32>, EXPERTS>;
var<workgroup> list_ends: array<atomic<u32>, EXPERTS>;

fn run(group: u32) {
  let routes = $argument0;
  let groups = $argument1;
  let most = $argument2;
  for (var expert = thread; expert < EXPERTS; expert += THREADS) { atomicStore(&counts[expert], 0u); }
  workgroupBarrier();
  for (var first = thread; first < routes; first += BATCH * THREADS) {
#for i 8
    let expert$i = input0(min(first + ${i}u * THREADS, routes - 1u));
#end
#for i 8
    if (first + ${i}u * THREADS < routes) { atomicAdd(&counts[expert$i], 1u); }
#end
  }
  workgroupBarrier();

  // The group's size is a power of two.
  let shift = firstTrailingBit(most);
  for (var expert = thread; expert <= EXPERTS; expert += THREADS) {
    var start = 4u * groups;
    var own_group = 0u;
    for (var earlier = 0u; earlier < expert; earlier++) {
      let count = atomicLoad(&counts[earlier]);
      start += count;
      own_group += (count + most - 1u) >> shift;
    }
    if (expert == EXPERTS) {
      for (; own_group < groups; own_group++) { $output[4u * own_group + 2u] = 0; }
      break;
    }
    atomicStore(&list_ends[expert], start);
    let count = atomicLoad(&counts[expert]);
    for (var first = 0u; first < count; first += most) {
      let entry = 4u * (own_group + (first >> shift));
      $output[entry] = i32(expert);
      $output[entry + 1u] = i32(start + first);
      $output[entry + 2u] = i32(min(count - first, most));
    }
  }
  workgroupBarrier();
  for (var first = thread; first < routes; first += BATCH * THREADS) {
#for i 8
    let expert$i = input0(min(first + ${i}u * THREADS, routes - 1u));
#end
#for i 8
    if (first + ${i}u * THREADS < routes) { $output[atomicAdd(&list_ends[expert$i], 1u)] = i32(first + ${i}u * THREADS); }
#end
  }
}
