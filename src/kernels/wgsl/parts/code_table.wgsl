// Part of parts/weights: the table before the tiles. Scattered reads are quicker from workgroup memory, so a matvec
// with `staged_tables` reads the copy that is named $copy. It calls stage_table(), and waits at a barrier, before it
// decodes.
#if copy
  #if staged_tables
    #if declares_copy
var<workgroup> $copy: array<u32, $table_entries>;
    #end

fn ${w}_stage_table() {
  for (var first = 0u; first < ${table_entries}u; first += THREADS) {
    let index = first + thread;
    if (${table_entries}u % THREADS == 0u || index < ${table_entries}u) { $copy[index] = ${w}_stored_entry(index); }
  }
}

fn ${w}_table(index: u32) -> u32 { return $copy[index]; }
  #else
fn ${w}_table(index: u32) -> u32 { return ${w}_stored_entry(index); }
  #end
#else
fn ${w}_table(index: u32) -> u32 { return ${w}_stored_entry(index); }
#end

fn ${w}_stored_entry(index: u32) -> u32 { return $packed[index / 4u][index % 4u]; }
