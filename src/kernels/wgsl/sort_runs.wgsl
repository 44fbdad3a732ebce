// Sorts each run in the rows of input0. A team takes a run, whose length is $tile times a power of two.
#include parts/merge

fn run(group: u32) {
  let length = $argument0;
  let span = $argument1;
  let team = span / OWN;
  let lane = thread & (team - 1u);
  let base = (thread - lane) * OWN;
  let runs = (length - 1u) / span + 1u;
  let own_run = group * (THREADS / team) + thread / team;
  let first = own_run % runs * span;
  let start = own_run / runs * length + first;
  let count = select(0u, min(span, length - first), own_run / runs < parameters.size / length);

  // The padding has the greatest key, and so stays last.
#for k tile
  held[base + ${k}u * team + lane] =
      select(~$type(), input0(min(start + ${k}u * team + lane, parameters.size - 1u)), ${k}u * team + lane < count);
#end
  workgroupBarrier();
#for k tile
  own[$k] = held[thread * OWN + ${k}u];
#end
  // Only neighbours trade places, which keeps the order of equal keys.
  for (var round = 0u; round <= OWN / 2u; round++) {
#for odd 2
  #for k tile_pairs
    {
      const AT = 2 * $k + $odd;
      let low = own[AT];
      let high = own[AT + 1];
      own[AT] = select(low, high, rank(high) < rank(low));
      own[AT + 1] = select(high, low, rank(high) < rank(low));
    }
  #end
#end
  }
  for (var sorted = 1u; sorted < team; sorted *= 2u) {
    hold_own();
    let a = (lane & ~(2u * sorted - 1u)) * OWN;
    if (lane * OWN < count) {
      merge(base + a, base + min(a + sorted * OWN, count), base + min(a + 2u * sorted * OWN, count), lane * OWN - a);
    }
  }
  hold_own();
#for k tile
  if (${k}u * team + lane < count) { output(start + ${k}u * team + lane, held[base + ${k}u * team + lane]); }
#end
}
