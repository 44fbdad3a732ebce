// Marks a condition that all threads share. Tint allows a barrier behind a condition only if it can prove that, which
// it cannot for a team's result or a private variable.
fn agreed(condition: bool) -> bool {
  if (thread == 0u) { team_scratch[0] = u32(condition); }
  return workgroupUniformLoad(&team_scratch[0]) != 0u;
}
