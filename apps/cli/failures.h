// However the program ends early, it says why in one line and leaves no half-written file.
#pragma once

namespace weft::cli {

inline constexpr int kFailure = 1;

/// Notes the cause of the exception in hand.
void note_exception() noexcept;

/// Covers Ctrl-C and other signals, and exceptions that nothing catches. A closed pipe and a limit on a file's size
/// become errors of the write that meets them.
void handle_sudden_ends();

}  // namespace weft::cli
