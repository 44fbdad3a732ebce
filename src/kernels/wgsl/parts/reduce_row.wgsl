// The body of a function that runs the reductions on `row`, and leaves each result at `kept_at`.
#each reductions
  {
    var total = $identity;
    for (var first = 0u; first < $row_steps; first += TEAM) {
      let step = first + thread % TEAM;
      if ($row_steps % TEAM == 0u || step < $row_steps) { total = ${name}_pair(total, ${name}_term(row, step)); }
    }
    ${name}_result[kept_at] = $name(total);
  }
#end
