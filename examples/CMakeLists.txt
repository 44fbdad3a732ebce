add_executable(arrays_example arrays.cpp)
target_link_libraries(arrays_example PRIVATE weft::weft)
weft_warnings(arrays_example)
add_test(NAME arrays_example COMMAND arrays_example)
set_tests_properties(arrays_example PROPERTIES PASS_REGULAR_EXPRESSION "pi is about 3\\.1.*1 kernel")

add_executable(generate_example generate.cpp)
target_link_libraries(generate_example PRIVATE weft::weft)
weft_warnings(generate_example)
