// Part of parts/weights: the table before the tiles. Scattered reads are quicker from workgroup memory, so with
// `staged_tables` the kernel calls stage_table() and waits at a barrier before it decodes.
#if table_pairs
fn ${w}_stored_entry(index: u32) -> vec2u { return vec2u($packed[index / 2u][index % 2u * 2u], $packed[index / 2u][index % 2u * 2u + 1u]); }
#else
fn ${w}_stored_entry(index: u32) -> u32 { return $packed[index / 4u][index % 4u]; }
#end

#if staged_tables
var<workgroup> ${w}_entries: array<$table_entry, $table_entries>;

fn ${w}_stage_table() {
  for (var first = 0u; first < ${table_entries}u; first += THREADS) {
    let index = first + thread;
    if (${table_entries}u % THREADS == 0u || index < ${table_entries}u) { ${w}_entries[index] = ${w}_stored_entry(index); }
  }
}

fn ${w}_table(index: u32) -> $table_entry { return ${w}_entries[index]; }
#else
fn ${w}_table(index: u32) -> $table_entry { return ${w}_stored_entry(index); }
#end
