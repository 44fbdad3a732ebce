// Cooperative matrices of T by T. The kernel declares `results`, an array of quads whose rows are RESULT_PITCH apart.
const T = ${matrix_size}u;
alias Left = coop_mat${matrix_size}x$matrix_size<f16, A>;
alias Right = coop_mat${matrix_size}x$matrix_size<f16, B>;
alias Sums = coop_mat${matrix_size}x$matrix_size<f32, C>;

// naga miscompiles a coopStore whose arguments are computed in the call itself.
fn store_sums(sums: Sums, at: u32) {
  let place = &results[at];
  coopStoreT(sums, place, RESULT_PITCH);
}
