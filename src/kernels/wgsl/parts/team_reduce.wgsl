// $name(value) combines a value from each of TEAM neighbouring threads, and gives all of them the result. The kernel
// declares `team_scratch: array<u32, THREADS>`. The whole workgroup must call it.
fn ${name}_pair(a: $type, b: $type) -> $type { return $combine; }

// Gives this thread the value of another, a word at a time.
fn ${name}_from(own: $type, other: u32) -> $type {
  var words: vec2u;
#for i words
  team_scratch[thread] = vec2u($to_words(own))[$i];
  workgroupBarrier();
  words[$i] = team_scratch[other];
  workgroupBarrier();
#end
  return $from_words($joined_words);
}

#if by_subgroups
fn ${name}_lanes(own: $type, lanes: u32) -> $type {
  var value = own;
  for (var step = lanes / 2u; step > 0u; step /= 2u) { value = ${name}_pair(value, subgroupShuffleXor(value, step)); }
  return value;
}
#end

#if wide_by_subgroups
fn ${name}_lanes(own: $type, lanes: u32) -> $type {
  var value = own;
  for (var step = lanes / 2u; step > 0u; step /= 2u) {
    value = ${name}_pair(value, $from_words(subgroupShuffleXor($to_words(value), step)));
  }
  return value;
}
#end

fn $name(own: $type) -> $type {
  if (TEAM == 1u) { return own; }
#if by_subgroups
  if (TEAM <= ${subgroup_min}u) { return ${name}_lanes(own, TEAM); }
  // Shuffles are quicker than the built-in reductions, which check for idle lanes.
  if (TEAM == THREADS && ${subgroup_min}u == ${subgroup_max}u && THREADS <= ${subgroup_min}u * ${subgroup_min}u) {
    const SUBGROUPS = max(THREADS / ${subgroup_min}u, 1u);
    let partial = ${name}_lanes(own, ${subgroup_min}u);
    if (subgroup_lane == 0u) { team_scratch[subgroup] = bitcast<u32>(partial); }
    workgroupBarrier();
    let value = bitcast<$type>(team_scratch[subgroup_lane % SUBGROUPS]);
    workgroupBarrier();
    return ${name}_lanes(value, SUBGROUPS);
  }
  if (TEAM == THREADS && THREADS >= ${subgroup_max}u) {
    let partial = $subgroup_op(own);
    if (subgroup_lane == 0u) { team_scratch[subgroup] = bitcast<u32>(partial); }
    workgroupBarrier();
    var value = $identity;
    for (var i = subgroup_lane; i < THREADS / subgroup_size; i += subgroup_size) {
      value = ${name}_pair(value, bitcast<$type>(team_scratch[i]));
    }
    workgroupBarrier();
    return $subgroup_op(value);
  }
#end
#if wide_by_subgroups
  if (TEAM <= ${subgroup_min}u) { return ${name}_lanes(own, TEAM); }
  if (TEAM <= ${subgroup_min}u * ${subgroup_min}u) {
    const PARTS = max(TEAM / ${subgroup_min}u, 1u);
    let partial = ${name}_lanes(own, ${subgroup_min}u);
    return ${name}_lanes(${name}_from(partial, thread / TEAM * TEAM + thread % PARTS * ${subgroup_min}u), PARTS);
  }
#end
  var value = own;
  for (var step = TEAM / 2u; step > 0u; step /= 2u) { value = ${name}_pair(value, ${name}_from(value, thread ^ step)); }
  return value;
}
