// The body of a function that runs the reductions on `row`, and leaves each result at `kept_at`.
#each reductions
  {
    var total = $identity;
  #if row_batch
    // No branch comes between the terms of a batch, so their loads are in flight together.
    for (var first = thread % TEAM; first < $row_steps; first += ${row_batch}u * TEAM) {
    #for i row_batch
      let term$i = ${name}_term(row, min(first + ${i}u * TEAM, $row_steps - 1u));
    #end
      var batch = $identity;
    #for i row_batch
      batch = select(batch, ${name}_pair(batch, term$i), first + ${i}u * TEAM < $row_steps);
    #end
      total = ${name}_pair(total, batch);
    }
  #else
    for (var first = 0u; first < $row_steps; first += TEAM) {
      let step = first + thread % TEAM;
      if ($row_steps % TEAM == 0u || step < $row_steps) { total = ${name}_pair(total, ${name}_term(row, step)); }
    }
  #end
    ${name}_result[kept_at] = $name(total);
  }
#end
