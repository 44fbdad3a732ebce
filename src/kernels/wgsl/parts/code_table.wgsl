// Part of parts/weights: the table before the tiles. Scattered reads are quicker from workgroup memory, so with
// `staged_tables` the kernel calls stage_table() and waits at a barrier before it decodes.
fn ${w}_stored_entry(index: u32) -> u32 { return $packed[index / 4u][index % 4u]; }

#if staged_tables
var<workgroup> ${w}_entries: array<u32, $table_entries>;

fn ${w}_stage_table() {
  for (var first = 0u; first < ${table_entries}u; first += THREADS) {
    let index = first + thread;
    if (${table_entries}u % THREADS == 0u || index < ${table_entries}u) { ${w}_entries[index] = ${w}_stored_entry(index); }
  }
}

fn ${w}_table(index: u32) -> u32 { return ${w}_entries[index]; }
#else
fn ${w}_table(index: u32) -> u32 { return ${w}_stored_entry(index); }
#end
