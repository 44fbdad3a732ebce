// Running totals along rows. A team works through a segment of a row, with $tile neighbours for each thread at a time.
// That count is odd, so that the threads' elements lie in different banks.
// input0 is [rows, length]. input1 is [rows, segments]: the total of all that comes before each segment.
// Arguments: rows, length, the length of a segment, threads in a team (a power of two).
const OWN = ${tile}u;
var<workgroup> held: array<$type, OWN * THREADS>;
var<workgroup> totals: array<$type, THREADS>;

#each combined
fn pair(a: $type, b: $type) -> $type { return $combine; }

fn run(group: u32) {
  let length = $argument1;
  let span = $argument2;
  let team = $argument3;
  let lane = thread & (team - 1u);
  let base = (thread - lane) * OWN;
  let segments = (length - 1u) / span + 1u;
  let segment = group * (THREADS / team) + thread / team;
  let row = min(segment / segments, $argument0 - 1u);
  let first = segment % segments * span;
  let start = row * length + first;
  let count = select(0u, min(span, length - first), row == segment / segments);

  var carried = input1(row * segments + segment % segments);
  for (var done = 0u; done < span; done += OWN * team) {
  #for i tile
    held[base + ${i}u * team + lane] = input0(min(start + done + ${i}u * team + lane, parameters.size - 1u));
  #end
    workgroupBarrier();
    var total = $identity;
  #for i tile
    total = pair(total, held[thread * OWN + ${i}u]);
    let total$i = total;
  #end
    totals[thread] = total;
    for (var step = 1u; step < team; step *= 2u) {
      workgroupBarrier();
      if (lane >= step) { total = pair(totals[thread - step], total); }
      workgroupBarrier();
      totals[thread] = total;
    }
    workgroupBarrier();
    let before = select(carried, pair(carried, totals[thread - min(lane, 1u)]), lane > 0u);
    carried = pair(carried, totals[thread - lane + team - 1u]);
  #for i tile
    held[thread * OWN + ${i}u] = pair(before, total$i);
  #end
    workgroupBarrier();
  #for i tile
    if (done + ${i}u * team + lane < count) { output(start + done + ${i}u * team + lane, held[base + ${i}u * team + lane]); }
  #end
  }
}
#end
