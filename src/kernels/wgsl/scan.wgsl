// Running totals along rows. A team takes a segment of $tile elements, 4 for each thread.
// input0 is [rows, length]. input1 is [rows, segments]: the total of all that comes before each segment.
// Arguments: rows, length, segments.
const TEAM = ${tile}u / 4u;
var<workgroup> team_scratch: array<u32, THREADS>;

#each combined
  #include parts/team_reduce

fn run(group: u32) {
  let length = $argument1;
  let segments = $argument2;
  let lane = thread % TEAM;
  let segment = group * (THREADS / TEAM) + thread / TEAM;
  let row = segment / segments;
  let first = segment % segments * ${tile}u + lane * 4u;
  let count = select(0u, min(length - first, 4u), row < $argument0 && first < length);

  var total = $identity;
  #for i 4
  if (${i}u < count) { total = combined_pair(total, input0(row * length + first + ${i}u)); }
  let total$i = total;
  #end
  for (var step = 1u; step < TEAM; step *= 2u) {
    let earlier = combined_from(total, thread - min(step, lane));
    if (lane >= step) { total = combined_pair(earlier, total); }
  }
  let earlier = combined_from(total, thread - min(1u, lane));
  if (count == 0u) { return; }
  let before = combined_pair(input1(segment), select($identity, earlier, lane > 0u));
  #for i 4
  if (${i}u < count) { $output[row * length + first + ${i}u] = combined_pair(before, total$i); }
  #end
}
#end
