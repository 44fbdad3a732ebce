# Runs the kernel tests again as other devices would: with each feature off, with all off, and with matrices on.
if(NOT TARGET array_tests)
  return()
endif()

function(weft_kernel_tests name filter)
  add_test(NAME array.${name} COMMAND array_tests --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(array.${name} PROPERTIES ENVIRONMENT "${ARGN}")
endfunction()

set(kernels "Matmul.*:Weights.*:Attention.*:Sample*:Fusion.*")
weft_kernel_tests(baseline "${kernels}:*/q4_k:*/f16" WEFT_DISABLE=f16,subgroups,dot4,matrix,immediates,f64,limits
                  WEFT_CHECKED=1)
weft_kernel_tests(no_subgroups "Matmul.Takes*:Matmul.Folds*" WEFT_DISABLE=subgroups)
# Software adapters compile matrices slowly, so this takes only their smallest tiling. A GPU has run them all above.
weft_kernel_tests(matrices "Matmul.Takes*:Matmul.Pairs*:*Many/q6_k:Attention.FillsWithLarge*:Attention.Caps*"
                  WEFT_SOFTWARE_MATRICES=1 WEFT_TEST_VARIANTS=0)
# Lavapipe's subgroups have a lane for each 32 bits of this. Other drivers ignore it.
weft_kernel_tests(narrow_subgroups "Matmul.Folds*:Attention.DecodesWithAFewSplits:Ops.Reduce*" LP_NATIVE_VECTOR_WIDTH=128
                  WEFT_TEST_VARIANTS=0)
weft_kernel_tests(byte_tiles "Matmul.TakesAnyShape:Matmul.Pairs*:*Many/q6_k" WEFT_SOFTWARE_MATRICES=1 WEFT_DISABLE=matrix
                  WEFT_TEST_VARIANTS=1)
