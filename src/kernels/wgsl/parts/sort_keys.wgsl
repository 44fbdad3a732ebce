// What a sort compares. An element is a uint32 key, or a uint64 with its key in the high word. The third argument is 1
// if the keys of a float's two zeros are to count as equal.
fn rank(element: $input_type) -> u32 {
  let key = vec2u(element).y;
  return select(key, 0x7fffffffu + $argument2, key == 0x7fffffffu);
}
